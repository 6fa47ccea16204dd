// isa.h: the PTX instruction set as tables: types, state spaces, modifiers, special registers and
// instructions. The parser, the analyses and the engines all read these rows.
#pragma once

#include "base/alloc.h"

// clang-format off
#define PTX_TYPES(X) /* id, spelling, bits, class */ \
    X(B8, "b8", 8, BITS) X(B16, "b16", 16, BITS) X(B32, "b32", 32, BITS) X(B64, "b64", 64, BITS) \
    X(U8, "u8", 8, UNSIGNED) X(U16, "u16", 16, UNSIGNED) X(U32, "u32", 32, UNSIGNED) \
    X(U64, "u64", 64, UNSIGNED) \
    X(S8, "s8", 8, SIGNED) X(S16, "s16", 16, SIGNED) X(S32, "s32", 32, SIGNED) \
    X(S64, "s64", 64, SIGNED) \
    X(F16, "f16", 16, FLOAT) X(BF16, "bf16", 16, FLOAT) X(TF32, "tf32", 32, FLOAT) \
    X(F32, "f32", 32, FLOAT) X(F64, "f64", 64, FLOAT) \
    X(F16X2, "f16x2", 32, FLOAT) X(BF16X2, "bf16x2", 32, FLOAT) \
    X(B128, "b128", 128, BITS) X(PRED, "pred", 1, PREDICATE) \
    /* the rest are for matrices and conversions alone */ \
    X(E4M3, "e4m3", 8, FLOAT) X(E5M2, "e5m2", 8, FLOAT) \
    X(E4M3X2, "e4m3x2", 16, FLOAT) X(E5M2X2, "e5m2x2", 16, FLOAT) \
    X(U4, "u4", 4, UNSIGNED) X(S4, "s4", 4, SIGNED) X(U2, "u2", 2, UNSIGNED) X(S2, "s2", 2, SIGNED) \
    X(B1, "b1", 1, BITS)

#define PTX_SPACES(X) \
    X(GLOBAL, "global") X(SHARED, "shared") X(LOCAL, "local") X(CONST, "const") X(PARAM, "param")

#define PTX_MODIFIERS(X) \
    X(RN, "rn") X(RZ, "rz") X(RM, "rm") X(RP, "rp") X(RNA, "rna") \
    X(RNI, "rni") X(RZI, "rzi") X(RMI, "rmi") X(RPI, "rpi") \
    X(FTZ, "ftz") X(NOFTZ, "noftz") X(SAT, "sat") X(SATFINITE, "satfinite") X(RELU, "relu") \
    X(APPROX, "approx") X(FULL, "full") X(KEEP_NAN, "NaN") X(XORSIGN, "xorsign") X(ABS, "abs") \
    X(LO, "lo") X(HI, "hi") X(WIDE, "wide") X(CC, "cc") \
    X(EQ, "eq") X(NE, "ne") X(LT, "lt") X(LE, "le") X(GT, "gt") X(GE, "ge") X(LS, "ls") X(HS, "hs") \
    X(EQU, "equ") X(NEU, "neu") X(LTU, "ltu") X(LEU, "leu") X(GTU, "gtu") X(GEU, "geu") \
    X(NUM, "num") X(IS_NAN, "nan") \
    X(AND, "and") X(OR, "or") X(XOR, "xor") X(ADD, "add") X(MIN, "min") X(MAX, "max") \
    X(INC, "inc") X(DEC, "dec") X(EXCH, "exch") X(CAS, "cas") X(POPC, "popc") \
    X(FINITE, "finite") X(INFINITE, "infinite") X(NUMBER, "number") X(NOTANUMBER, "notanumber") \
    X(NORMAL, "normal") X(SUBNORMAL, "subnormal") \
    X(SHIFTAMT, "shiftamt") X(LEFT, "l") X(RIGHT, "r") X(CLAMP, "clamp") X(WRAP, "wrap") \
    X(F4E, "f4e") X(B4E, "b4e") X(RC8, "rc8") X(ECL, "ecl") X(ECR, "ecr") X(RC16, "rc16") \
    X(UP, "up") X(DOWN, "down") X(BFLY, "bfly") X(IDX, "idx") \
    X(ALL, "all") X(ANY, "any") X(UNI, "uni") X(BALLOT, "ballot") X(ALIGNED, "aligned") \
    X(WEAK, "weak") X(VOLATILE, "volatile") X(RELAXED, "relaxed") X(ACQUIRE, "acquire") \
    X(RELEASE, "release") X(ACQ_REL, "acq_rel") X(SC, "sc") X(MMIO, "mmio") \
    X(CTA, "cta") X(GL, "gl") X(GPU, "gpu") X(SYS, "sys") \
    X(V2, "v2") X(V4, "v4") X(TO, "to") X(SYNC, "sync") X(CACHE_POLICY, "L2::cache_hint") \
    X(NO_COMPLETE, "noComplete") X(NOINC, "noinc") X(PARITY, "parity") \
    X(PLUS_ONE, "po") X(SHR7, "shr7") X(SHR15, "shr15") \
    X(X1, "x1") X(X2, "x2") X(X4, "x4") X(TRANSPOSE, "trans") X(TRAP, "trap") X(ZERO, "zero") \
    X(HINT, "nc") /* stands for every cache hint too */ \
    X(SHAPE, "") X(LAYOUT, "") X(GEOMETRY, "") X(QUERY, "") /* each stands for some qualifiers */

// Words that are too many for a bit each, or whose order matters.
#define PTX_QUALIFIERS(X) /* id, spelling, modifier */ \
    X(M8N8, "m8n8", SHAPE) X(M8N8K4, "m8n8k4", SHAPE) X(M8N8K16, "m8n8k16", SHAPE) \
    X(M8N8K32, "m8n8k32", SHAPE) X(M8N8K128, "m8n8k128", SHAPE) X(M16N8K4, "m16n8k4", SHAPE) \
    X(M16N8K8, "m16n8k8", SHAPE) X(M16N8K16, "m16n8k16", SHAPE) X(M16N8K32, "m16n8k32", SHAPE) \
    X(M16N8K64, "m16n8k64", SHAPE) X(M16N8K128, "m16n8k128", SHAPE) X(M16N8K256, "m16n8k256", SHAPE) \
    X(M16N16K8, "m16n16k8", SHAPE) X(M16N16K16, "m16n16k16", SHAPE) X(M8N32K16, "m8n32k16", SHAPE) \
    X(M32N8K16, "m32n8k16", SHAPE) \
    X(ROW, "row", LAYOUT) X(COL, "col", LAYOUT) \
    X(1D, "1d", GEOMETRY) X(2D, "2d", GEOMETRY) X(3D, "3d", GEOMETRY) X(A1D, "a1d", GEOMETRY) \
    X(A2D, "a2d", GEOMETRY) X(CUBE, "cube", GEOMETRY) X(ACUBE, "acube", GEOMETRY) \
    X(WIDTH, "width", QUERY) X(HEIGHT, "height", QUERY) X(DEPTH, "depth", QUERY)

#define PTX_SPECIALS(X) /* those with .x, .y and .z come first */ \
    X(TID, "%tid") X(NTID, "%ntid") X(CTAID, "%ctaid") X(NCTAID, "%nctaid") \
    X(LANEID, "%laneid") X(WARPID, "%warpid") X(NWARPID, "%nwarpid") X(SMID, "%smid") \
    X(NSMID, "%nsmid") X(GRIDID, "%gridid") \
    X(LANEMASK_EQ, "%lanemask_eq") X(LANEMASK_LT, "%lanemask_lt") X(LANEMASK_LE, "%lanemask_le") \
    X(LANEMASK_GT, "%lanemask_gt") X(LANEMASK_GE, "%lanemask_ge") \
    X(CLOCK, "%clock") X(CLOCK_HI, "%clock_hi") X(CLOCK64, "%clock64") \
    X(GLOBALTIMER, "%globaltimer") X(GLOBALTIMER_LO, "%globaltimer_lo") \
    X(GLOBALTIMER_HI, "%globaltimer_hi") \
    X(ENVREG0, "%envreg0") X(ENVREG1, "%envreg1") X(ENVREG2, "%envreg2") \
    X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size") X(TOTAL_SMEM_SIZE, "%total_smem_size") \
    X(RESERVED_SMEM_0, "%reserved_smem_offset_0") X(RESERVED_SMEM_1, "%reserved_smem_offset_1")

// Operands: d destination, s source, a address, l label, v variable list, t texture; those after ?
// may be left out. A call is always stored as results, callee, arguments. A texture is stored as
// one list, of its handle and coordinates, and so are the results {a, b, c, d}|p.
// Flow says how the sources reach the result, for pointer origins and for definedness.
#define PTX_OPS(X) /* id, spelling, operands, unit, flow, modifiers allowed */ \
    X(ADD,       "add",       "dss",   ALU, SUM,     MODS_FLOAT | MOD(CC)) \
    X(SUB,       "sub",       "dss",   ALU, SUBTRACT, MODS_FLOAT | MOD(CC)) \
    X(ADDC,      "addc",      "dss",   ALU, MIX,     MOD(CC)) \
    X(SUBC,      "subc",      "dss",   ALU, MIX,     MOD(CC)) \
    X(MUL,       "mul",       "dss",   ALU, MIX,     MODS_FLOAT | MODS_PRODUCT) \
    X(MAD,       "mad",       "dsss",  ALU, ADDEND,  MODS_FLOAT | MODS_PRODUCT | MOD(CC)) \
    X(MADC,      "madc",      "dsss",  ALU, MIX,     MOD(LO) | MOD(HI) | MOD(CC)) \
    X(MUL24,     "mul24",     "dss",   ALU, MIX,     MOD(LO) | MOD(HI)) \
    X(MAD24,     "mad24",     "dsss",  ALU, MIX,     MOD(LO) | MOD(HI) | MOD(SAT)) \
    X(FMA,       "fma",       "dsss",  ALU, MIX,     MODS_FLOAT | MOD(RELU)) \
    X(SAD,       "sad",       "dsss",  ALU, MIX,     0) \
    X(DP4A,      "dp4a",      "dsss",  ALU, MIX,     0) \
    X(DP2A,      "dp2a",      "dsss",  ALU, MIX,     MOD(LO) | MOD(HI)) \
    X(DIV,       "div",       "dss",   ALU, MIX,     MODS_ESTIMATE | MOD(FULL)) \
    X(REM,       "rem",       "dss",   ALU, MIX,     0) \
    X(ABS,       "abs",       "ds",    ALU, MIX,     MOD(FTZ)) \
    X(NEG,       "neg",       "ds",    ALU, NEGATE,  MOD(FTZ)) \
    X(MIN,       "min",       "dss",   ALU, MIX,     MODS_EXTREME) \
    X(MAX,       "max",       "dss",   ALU, MIX,     MODS_EXTREME) \
    X(RCP,       "rcp",       "ds",    ALU, MIX,     MODS_ESTIMATE) \
    X(SQRT,      "sqrt",      "ds",    ALU, MIX,     MODS_ESTIMATE) \
    X(RSQRT,     "rsqrt",     "ds",    ALU, MIX,     MOD(APPROX) | MOD(FTZ)) \
    X(SIN,       "sin",       "ds",    ALU, MIX,     MOD(APPROX) | MOD(FTZ)) \
    X(COS,       "cos",       "ds",    ALU, MIX,     MOD(APPROX) | MOD(FTZ)) \
    X(LG2,       "lg2",       "ds",    ALU, MIX,     MOD(APPROX) | MOD(FTZ)) \
    X(EX2,       "ex2",       "ds",    ALU, MIX,     MOD(APPROX) | MOD(FTZ)) \
    X(TANH,      "tanh",      "ds",    ALU, MIX,     MOD(APPROX)) \
    X(COPYSIGN,  "copysign",  "dss",   ALU, MIX,     0) \
    X(TESTP,     "testp",     "ds",    ALU, MIX,     MOD_RANGE(FINITE, SUBNORMAL)) \
    X(AND,       "and",       "dss",   ALU, BITWISE, 0) \
    X(OR,        "or",        "dss",   ALU, BITWISE, 0) \
    X(XOR,       "xor",       "dss",   ALU, BITWISE, 0) \
    X(NOT,       "not",       "ds",    ALU, NEGATE,  0) \
    X(CNOT,      "cnot",      "ds",    ALU, MIX,     0) \
    X(LOP3,      "lop3",      "dssss?s", ALU, BITWISE, MOD(AND) | MOD(OR)) \
    X(SHL,       "shl",       "dss",   ALU, MOVE_BITS, 0) \
    X(SHR,       "shr",       "dss",   ALU, MOVE_BITS, 0) \
    X(SHF,       "shf",       "dsss",  ALU, MERGE_BITS, MOD_RANGE(LEFT, WRAP)) \
    X(BFE,       "bfe",       "dsss",  ALU, MOVE_BITS, 0) \
    X(BFI,       "bfi",       "dssss", ALU, MERGE_BITS, 0) \
    X(PRMT,      "prmt",      "dsss",  ALU, MERGE_BITS, MOD_RANGE(F4E, RC16)) \
    X(BREV,      "brev",      "ds",    ALU, MOVE_BITS, 0) \
    X(SZEXT,     "szext",     "dss",   ALU, MOVE_BITS, MOD(CLAMP) | MOD(WRAP)) \
    X(BMSK,      "bmsk",      "dss",   ALU, MIX,     MOD(CLAMP) | MOD(WRAP)) \
    X(POPC,      "popc",      "ds",    ALU, MIX,     0) \
    X(CLZ,       "clz",       "ds",    ALU, MIX,     0) \
    X(BFIND,     "bfind",     "ds",    ALU, MIX,     MOD(SHIFTAMT)) \
    X(FNS,       "fns",       "dsss",  ALU, MIX,     0) \
    X(SETP,      "setp",      "dss?s", ALU, COMPARE, MODS_COMPARE) \
    X(SET,       "set",       "dss?s", ALU, COMPARE, MODS_COMPARE) \
    X(SELP,      "selp",      "dsss",  ALU, SELECT,  0) \
    X(SLCT,      "slct",      "dsss",  ALU, SELECT,  MOD(FTZ)) \
    X(CVT,       "cvt",       "ds?s",  ALU, CONVERT, MOD_RANGE(RN, FTZ) | MOD_RANGE(SAT, RELU)) \
    X(CVT_PACK,  "cvt.pack",  "dss?s", ALU, MIX,     MOD(SAT)) \
    X(MOV,       "mov",       "ds",    ALU, COPY,    0) \
    X(CVTA,      "cvta",      "ds",    ALU, COPY,    MOD(TO)) \
    X(ISSPACEP,  "isspacep",  "ds",    ALU, MIX,     0) \
    X(VADD,      "vadd",      "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT)) \
    X(VSUB,      "vsub",      "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT)) \
    X(VABSDIFF,  "vabsdiff",  "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT)) \
    X(VMIN,      "vmin",      "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT)) \
    X(VMAX,      "vmax",      "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT)) \
    X(VSHL,      "vshl",      "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT) | MOD(CLAMP) | MOD(WRAP)) \
    X(VSHR,      "vshr",      "dss?s", ALU, MIX, MODS_VIDEO | MOD(SAT) | MOD(CLAMP) | MOD(WRAP)) \
    X(VSET,      "vset",      "dss?s", ALU, MIX, MODS_VIDEO | MOD_RANGE(EQ, GE)) \
    X(VMAD,      "vmad",      "dsss",  ALU, MIX, MOD(SAT) | MOD_RANGE(PLUS_ONE, SHR15)) \
    X(VADD2,     "vadd2",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VSUB2,     "vsub2",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VABSDIFF2, "vabsdiff2", "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VMIN2,     "vmin2",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VMAX2,     "vmax2",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VAVRG2,    "vavrg2",    "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VSET2,     "vset2",     "dsss", ALU, MIX, MOD(ADD) | MOD_RANGE(EQ, GE)) \
    X(VADD4,     "vadd4",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VSUB4,     "vsub4",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VABSDIFF4, "vabsdiff4", "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VMIN4,     "vmin4",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VMAX4,     "vmax4",     "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VAVRG4,    "vavrg4",    "dsss", ALU, MIX, MOD(ADD) | MOD(SAT)) \
    X(VSET4,     "vset4",     "dsss", ALU, MIX, MOD(ADD) | MOD_RANGE(EQ, GE)) \
    X(LD,        "ld",        "da?s",  MEMORY, FRESH, MODS_ACCESS | MOD(ACQUIRE)) \
    X(LDU,       "ldu",       "da",    MEMORY, FRESH, MOD(V2) | MOD(V4)) \
    X(ST,        "st",        "as?s",  MEMORY, FRESH, MODS_ACCESS | MOD(RELEASE)) \
    X(ATOM,      "atom",      "das?ss", MEMORY, FRESH, MODS_ATOMIC | MOD_RANGE(EXCH, CAS) | MOD(ACQUIRE) | MOD(ACQ_REL)) \
    X(RED,       "red",       "as?s",  MEMORY, FRESH, MODS_ATOMIC) \
    X(MEMBAR,    "membar",    "",      MEMORY, FRESH, MOD(CTA) | MOD(GL) | MOD(SYS)) \
    X(FENCE,     "fence",     "",      MEMORY, FRESH, MODS_SCOPE | MOD_RANGE(ACQUIRE, SC)) \
    X(PREFETCH,  "prefetch",  "a",     HINT, FRESH,  MOD(HINT)) \
    X(PREFETCHU, "prefetchu", "a",     HINT, FRESH,  MOD(HINT)) \
    X(APPLYPRIORITY, "applypriority", "as", HINT, FRESH, MOD(HINT)) \
    X(CREATEPOLICY, "createpolicy", "d?sss", HINT, FRESH, MOD(HINT)) \
    X(CREATEPOLICY_RANGE, "createpolicy.range", "dass", HINT, FRESH, MOD(HINT)) \
    X(CREATEPOLICY_CVT, "createpolicy.cvt", "ds", HINT, FRESH, MOD(HINT)) \
    X(DISCARD,   "discard",   "as",    HINT, FRESH,  MOD(HINT)) \
    X(PROXY_FENCE, "fence.proxy.alias", "", HINT, FRESH, 0) \
    X(PMEVENT,   "pmevent",   "s",     HINT, FRESH,  0) \
    X(GRID_WAIT, "griddepcontrol.wait", "", HINT, FRESH, 0) \
    X(GRID_RELEASE, "griddepcontrol.launch_dependents", "", HINT, FRESH, 0) \
    X(CP_ASYNC,  "cp.async",  "aas?ss", ASYNC, FRESH, MOD(HINT) | MOD(CACHE_POLICY)) \
    X(CP_COMMIT, "cp.async.commit_group", "", ASYNC, FRESH, 0) \
    X(CP_WAIT,   "cp.async.wait_group", "s", ASYNC, FRESH, 0) \
    X(CP_WAIT_ALL, "cp.async.wait_all", "", ASYNC, FRESH, 0) \
    X(CP_ARRIVE, "cp.async.mbarrier.arrive", "a", ASYNC, FRESH, MOD(NOINC)) \
    X(MBAR_INIT, "mbarrier.init", "as", ASYNC, FRESH, 0) \
    X(MBAR_INVAL, "mbarrier.inval", "a", ASYNC, FRESH, 0) \
    X(MBAR_ARRIVE, "mbarrier.arrive", "da?s", ASYNC, FRESH, MODS_ARRIVE) \
    X(MBAR_DROP, "mbarrier.arrive_drop", "da?s", ASYNC, FRESH, MODS_ARRIVE) \
    X(MBAR_TEST, "mbarrier.test_wait", "das", ASYNC, FRESH, MODS_WAIT) \
    X(MBAR_TRY,  "mbarrier.try_wait", "das?s", ASYNC, FRESH, MODS_WAIT) \
    X(MBAR_PENDING, "mbarrier.pending_count", "ds", ASYNC, MIX, 0) \
    X(WMMA_LOAD_A, "wmma.load.a", "da?s", MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA_LOAD_B, "wmma.load.b", "da?s", MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA_LOAD_C, "wmma.load.c", "da?s", MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA_STORE, "wmma.store.d", "as?s", MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA,      "wmma.mma",  "dsss",  MATRIX, MIX,  MODS_MULTIPLY) \
    X(MMA,       "mma",       "dsss",  MATRIX, MIX,  MODS_MULTIPLY) \
    X(MMA_SPARSE, "mma.sp",   "dsssss", MATRIX, MIX, MODS_MATRIX | MOD(SATFINITE)) \
    X(LDMATRIX,  "ldmatrix",  "da",    MATRIX, FRESH, MODS_TILE | MOD_RANGE(X1, X4)) \
    X(MOVMATRIX, "movmatrix", "ds",    MATRIX, MIX,  MODS_TILE) \
    X(TEX,       "tex",       "dt?s",  TEXTURE, FRESH, MODS_FETCH | MOD(V2)) \
    X(TEX_LEVEL, "tex.level", "dts?s", TEXTURE, FRESH, MODS_FETCH | MOD(V2)) \
    X(TEX_GRAD,  "tex.grad",  "dtss?s", TEXTURE, FRESH, MODS_FETCH | MOD(V2)) \
    X(TLD4_R,    "tld4.r",    "dt?s",  TEXTURE, FRESH, MODS_FETCH) \
    X(TLD4_G,    "tld4.g",    "dt?s",  TEXTURE, FRESH, MODS_FETCH) \
    X(TLD4_B,    "tld4.b",    "dt?s",  TEXTURE, FRESH, MODS_FETCH) \
    X(TLD4_A,    "tld4.a",    "dt?s",  TEXTURE, FRESH, MODS_FETCH) \
    X(TXQ,       "txq",       "dt",    TEXTURE, FRESH, MOD(QUERY)) \
    X(TXQ_LEVEL, "txq.level", "dts",   TEXTURE, FRESH, MOD(QUERY)) \
    X(SUQ,       "suq",       "dt",    TEXTURE, FRESH, MOD(QUERY)) \
    X(SULD,      "suld.b",    "dt",    TEXTURE, FRESH, MODS_SURFACE | MOD(V2) | MOD(V4) | MOD(HINT)) \
    X(SUST,      "sust.b",    "ts",    TEXTURE, FRESH, MODS_SURFACE | MOD(V2) | MOD(V4) | MOD(HINT)) \
    X(SURED,     "sured.b",   "ts",    TEXTURE, FRESH, MODS_SURFACE | MOD(AND) | MOD(OR) | MOD_RANGE(ADD, MAX)) \
    X(SHFL,      "shfl",      "dsss?s", WARP, FRESH,  MOD(SYNC) | MOD_RANGE(UP, IDX)) \
    X(VOTE,      "vote",      "ds?s",  WARP, MIX,    MOD(SYNC) | MOD_RANGE(ALL, BALLOT)) \
    X(MATCH,     "match",     "dss",   WARP, MIX,    MOD(SYNC) | MOD(ALL) | MOD(ANY)) \
    X(REDUX,     "redux",     "dss",   WARP, MIX,    MOD(SYNC) | MOD_RANGE(AND, MAX)) \
    X(BAR_WARP,  "bar.warp.sync", "s", WARP, FRESH,  0) \
    X(ACTIVEMASK, "activemask", "d",   CONTROL, FRESH, 0) \
    X(BAR_SYNC,  "barrier.sync", "s?s", BLOCK, FRESH, MOD(ALIGNED)) \
    X(BAR_ARRIVE, "barrier.arrive", "ss", BLOCK, FRESH, MOD(ALIGNED)) \
    X(BAR_RED,   "barrier.red", "dss?s", BLOCK, MIX, MOD(ALIGNED) | MOD(AND) | MOD(OR) | MOD(POPC)) \
    X(NANOSLEEP, "nanosleep", "s",     CONTROL, FRESH, 0) \
    X(BRA,       "bra",       "l",     CONTROL, FRESH, MOD(UNI)) \
    X(BRX,       "brx.idx",   "sl",    CONTROL, FRESH, MOD(UNI)) \
    X(CALL,      "call",      "vsv",   CONTROL, FRESH, MOD(UNI)) \
    X(RET,       "ret",       "",      CONTROL, FRESH, MOD(UNI)) \
    X(EXIT,      "exit",      "",      CONTROL, FRESH, 0) \
    X(TRAP,      "trap",      "",      CONTROL, FRESH, 0) \
    X(BRKPT,     "brkpt",     "",      CONTROL, FRESH, 0)

#define PTX_AS_TYPE(id, ...) PTX_##id,
#define PTX_AS_SPACE(id, ...) SPACE_##id,
#define PTX_AS_MODIFIER(id, ...) MODIFIER_##id,
#define PTX_AS_QUALIFIER(id, ...) QUALIFIER_##id,
#define PTX_AS_SPECIAL(id, ...) SPECIAL_##id,
#define PTX_AS_OP(id, ...) OP_##id,
enum ptx_type { PTX_NO_TYPE, PTX_TYPES(PTX_AS_TYPE) PTX_TYPE_COUNT };
enum ptx_space { SPACE_GENERIC, PTX_SPACES(PTX_AS_SPACE) SPACE_COUNT };
enum ptx_modifier { PTX_MODIFIERS(PTX_AS_MODIFIER) MODIFIER_COUNT };
enum ptx_qualifier { QUALIFIER_NONE, PTX_QUALIFIERS(PTX_AS_QUALIFIER) QUALIFIER_COUNT };
enum ptx_special { PTX_SPECIALS(PTX_AS_SPECIAL) SPECIAL_COUNT };
enum ptx_opcode { OP_UNKNOWN, PTX_OPS(PTX_AS_OP) OP_COUNT };
// clang-format on

typedef unsigned __int128 ptx_modifiers;
_Static_assert(MODIFIER_COUNT < 128, "a set of modifiers must fit ptx_modifiers");
#define MOD(id) ((ptx_modifiers)1 << MODIFIER_##id)
#define MOD_RANGE(first, last) \
    (((ptx_modifiers)2 << MODIFIER_##last) - ((ptx_modifiers)1 << MODIFIER_##first))
#define MODS_FLOAT (MOD_RANGE(RN, RP) | MOD(FTZ) | MOD(SAT))
#define MODS_PRODUCT MOD_RANGE(LO, WIDE)
#define MODS_ESTIMATE (MOD_RANGE(RN, RP) | MOD(FTZ) | MOD(APPROX))
#define MODS_EXTREME (MOD(FTZ) | MOD_RANGE(KEEP_NAN, ABS))
#define MODS_TEST (MOD_RANGE(EQ, IS_NAN) | MOD(LO) | MOD(HI))
#define MODS_COMPARE (MODS_TEST | MOD_RANGE(AND, XOR) | MOD(FTZ))
#define MODS_SCOPE (MOD(CTA) | MOD(GPU) | MOD(SYS))
#define MODS_ORDER (MOD(RELAXED) | MODS_SCOPE | MOD(CACHE_POLICY))
#define MODS_ACCESS \
    (MODS_ORDER | MOD(WEAK) | MOD(VOLATILE) | MOD(MMIO) | MOD(HINT) | MOD(V2) | MOD(V4))
#define MODS_ATOMIC (MODS_ORDER | MOD(RELEASE) | MOD_RANGE(AND, DEC) | MOD(NOFTZ))
#define MODS_ARRIVE (MOD(NO_COMPLETE) | MOD(RELEASE) | MOD(CTA))
#define MODS_WAIT (MOD(PARITY) | MOD(ACQUIRE) | MOD(CTA))
#define MODS_VIDEO MOD_RANGE(ADD, MAX)
#define MODS_TILE (MOD(SYNC) | MOD(ALIGNED) | MOD(SHAPE) | MOD(TRANSPOSE))
#define MODS_MATRIX (MOD(SYNC) | MOD(ALIGNED) | MOD(SHAPE) | MOD(LAYOUT))
#define MODS_MULTIPLY \
    (MODS_MATRIX | MOD_RANGE(RN, RP) | MOD(SATFINITE) | MOD(AND) | MOD(XOR) | MOD(POPC))
#define MODS_FETCH (MOD(GEOMETRY) | MOD(V4))
#define MODS_SURFACE (MOD(GEOMETRY) | MOD(TRAP) | MOD(CLAMP) | MOD(ZERO))

enum ptx_class { CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT, CLASS_PREDICATE };

enum ptx_unit {
    UNIT_ALU,    // a pure function of one thread's operands
    UNIT_MEMORY, // loads, stores, atomics and fences
    UNIT_HINT,   // affects speed only
    UNIT_ASYNC,  // asynchronous copies, and barriers that live in memory
    UNIT_WARP,   // waits for the lanes in its mask
    UNIT_BLOCK,  // waits for threads of the block
    UNIT_CONTROL,
    UNIT_MATRIX,  // the whole warp works on one matrix
    UNIT_TEXTURE, // textures and surfaces
};

enum ptx_flow {
    FLOW_FRESH,      // the result does not come from this thread's operands
    FLOW_MIX,        // every bit of the result may depend on every source bit
    FLOW_COPY,       // the same value, perhaps in another address space
    FLOW_CONVERT,    // a copy when both types are integers
    FLOW_SUM,        // either source may be a pointer
    FLOW_SUBTRACT,   // the first source may be a pointer
    FLOW_ADDEND,     // the last source may be a pointer
    FLOW_NEGATE,     // may be one half of a pointer difference
    FLOW_BITWISE,    // each result bit depends on the same bit of the sources
    FLOW_MOVE_BITS,  // the first source's bits, moved as the others say
    FLOW_MERGE_BITS, // the first two sources' bits, moved as the others say
    FLOW_SELECT,     // the first or the second source, as the third says
    FLOW_COMPARE,
};

struct ptx_type_info {
    const char *spelling;
    unsigned bytes;
    enum ptx_class class;
    unsigned bits;
};

struct ptx_op_info {
    const char *spelling, *operands;
    enum ptx_unit unit;
    enum ptx_flow flow;
    ptx_modifiers allowed;
};

extern const struct ptx_type_info ptx_types[PTX_TYPE_COUNT];
extern const struct ptx_op_info ptx_ops[OP_COUNT];
extern const char *const ptx_space_names[SPACE_COUNT];

struct ptx_qualifier_info {
    const char *spelling;
    enum ptx_modifier modifier;
};
extern const struct ptx_qualifier_info ptx_qualifiers[QUALIFIER_COUNT];

// What a word means after a dot: a type, a space, or a modifier and perhaps its qualifier. Nothing
// is set if the word is unknown.
struct ptx_word {
    enum ptx_type type;
    enum ptx_space space;
    ptx_modifiers modifier;
    enum ptx_qualifier qualifier;
};
struct ptx_word ptx_lookup_word(const char *word, size_t length);

// Matches the longest opcode at the start of a dotted name, and says how much of the name it took.
enum ptx_opcode ptx_lookup_opcode(const char *name, size_t length, size_t *taken,
                                  ptx_modifiers *implied);
bool ptx_lookup_special(const char *name, size_t length, enum ptx_special *special);

// The first architecture, such as 90, that has an instruction which is not in the tables because it
// is too new. 0 if its text gives no sign of that.
unsigned ptx_newer_architecture(const char *text, size_t length);

static inline unsigned ptx_bits(enum ptx_type type) {
    return ptx_types[type].bits;
}

static inline bool ptx_is_video(enum ptx_opcode opcode) {
    return opcode >= OP_VADD && opcode <= OP_VSET4;
}

static inline unsigned ptx_bytes(enum ptx_type type) {
    return ptx_types[type].bytes;
}

static inline bool ptx_is_float(enum ptx_type type) {
    return ptx_types[type].class == CLASS_FLOAT;
}

static inline bool ptx_is_signed(enum ptx_type type) {
    return ptx_types[type].class == CLASS_SIGNED;
}

// The type of each half of a packed pair; any other type is returned as it is.
static inline enum ptx_type ptx_element_type(enum ptx_type type) {
    switch (type) {
    case PTX_F16X2: return PTX_F16;
    case PTX_BF16X2: return PTX_BF16;
    case PTX_E4M3X2: return PTX_E4M3;
    case PTX_E5M2X2: return PTX_E5M2;
    default: return type;
    }
}
