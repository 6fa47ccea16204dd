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
    X(U16X2, "u16x2", 32, UNSIGNED) X(S16X2, "s16x2", 32, SIGNED) \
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
    X(CTA, "cta") X(CLUSTER, "cluster") X(GL, "gl") X(GPU, "gpu") X(SYS, "sys") \
    X(V2, "v2") X(V4, "v4") X(V8, "v8") X(TO, "to") X(SYNC, "sync") X(CACHE_POLICY, "L2::cache_hint") \
    X(NO_COMPLETE, "noComplete") X(NOINC, "noinc") X(PARITY, "parity") \
    X(EXPECT_TX, "expect_tx") X(SIGNALS, "mbarrier::complete_tx::bytes") X(READ, "read") \
    X(MULTICAST, "multicast::cluster") X(IM2COL, "im2col") X(NO_OFFSETS, "im2col_no_offs") \
    X(OOB, "oob") X(PEER, "shared::cluster") \
    X(PLUS_ONE, "po") X(SHR7, "shr7") X(SHR15, "shr15") \
    X(X1, "x1") X(X2, "x2") X(X4, "x4") X(TRANSPOSE, "trans") X(TRAP, "trap") X(ZERO, "zero") \
    X(NC, "nc") X(HINT, "ca") /* stands for every cache hint too */ \
    X(SHAPE, "") /* any mMnN or mMnNkK */ \
    X(LAYOUT, "") X(GEOMETRY, "") X(QUERY, "") X(FIELD, "") X(PART, "") /* each stands for some qualifiers */

// Words that are too many for a bit each, or whose order matters.
#define PTX_QUALIFIERS(X) /* id, spelling, modifier */ \
    X(ROW, "row", LAYOUT) X(COL, "col", LAYOUT) \
    X(1D, "1d", GEOMETRY) X(2D, "2d", GEOMETRY) X(3D, "3d", GEOMETRY) X(A1D, "a1d", GEOMETRY) \
    X(A2D, "a2d", GEOMETRY) X(CUBE, "cube", GEOMETRY) X(ACUBE, "acube", GEOMETRY) \
    X(4D, "4d", GEOMETRY) X(5D, "5d", GEOMETRY) \
    X(ADDRESS, "global_address", FIELD) X(RANK, "rank", FIELD) X(BOX, "box_dim", FIELD) \
    X(SIZE, "global_dim", FIELD) X(STRIDE, "global_stride", FIELD) X(STEP, "element_stride", FIELD) \
    X(TYPE, "elemtype", FIELD) X(INTERLEAVE, "interleave_layout", FIELD) \
    X(SWIZZLE, "swizzle_mode", FIELD) X(FILL, "fill_mode", FIELD) \
    X(MASKED, "cp_mask", PART) X(TRIMMED, "ignore_oob", PART) \
    X(IS_CANCELED, "is_canceled", PART) X(FIRST_BLOCK, "get_first_ctaid", PART) \
    X(FIRST_X, "get_first_ctaid::x", PART) X(FIRST_Y, "get_first_ctaid::y", PART) \
    X(FIRST_Z, "get_first_ctaid::z", PART) X(TO_ALL, "multicast::cluster::all", MULTICAST) \
    X(WIDTH, "width", QUERY) X(HEIGHT, "height", QUERY) X(DEPTH, "depth", QUERY)

#define PTX_SPECIALS(X) /* those with .x, .y and .z come first */ \
    X(TID, "%tid") X(NTID, "%ntid") X(CTAID, "%ctaid") X(NCTAID, "%nctaid") \
    X(CLUSTERID, "%clusterid") X(NCLUSTERID, "%nclusterid") X(CLUSTER_CTAID, "%cluster_ctaid") \
    X(CLUSTER_NCTAID, "%cluster_nctaid") X(CLUSTER_RANK, "%cluster_ctarank") \
    X(CLUSTER_SIZE, "%cluster_nctarank") X(IS_EXPLICIT_CLUSTER, "%is_explicit_cluster") \
    X(AGGREGATE_SMEM_SIZE, "%aggr_smem_size") \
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

// Operands: d destination, s source, a address, l label, v variable list, t texture, m an address
// or a tensor map with coordinates, x anything; those after ? may be left out.
// A call is always stored as results, callee, arguments. A texture is stored as
// one list, of its handle and coordinates, and so are the results {a, b, c, d}|p.
// Memory is PURE, or else says what the instruction does and how its operands give the bytes.
// Flow says how the sources reach the result, for pointer origins and for definedness.
#define PTX_OPS(X) /* id, spelling, operands, first architecture, memory, unit, flow, modifiers */ \
    X(ADD,       "add",        "dss",    20, PURE, ALU, SUM,   MODS_FLOAT | MOD(CC)) \
    X(SUB,       "sub",        "dss",    20, PURE, ALU, SUBTRACT, MODS_FLOAT | MOD(CC)) \
    X(ADDC,      "addc",       "dss",    20, PURE, ALU, MIX,   MOD(CC)) \
    X(SUBC,      "subc",       "dss",    20, PURE, ALU, MIX,   MOD(CC)) \
    X(MUL,       "mul",        "dss",    20, PURE, ALU, MIX,   MODS_FLOAT | MODS_PRODUCT) \
    X(MAD,       "mad",        "dsss",   20, PURE, ALU, ADDEND, MODS_FLOAT | MODS_PRODUCT | MOD(CC)) \
    X(MADC,      "madc",       "dsss",   20, PURE, ALU, MIX,   MOD(LO) | MOD(HI) | MOD(CC)) \
    X(MUL24,     "mul24",      "dss",    20, PURE, ALU, MIX,   MOD(LO) | MOD(HI)) \
    X(MAD24,     "mad24",      "dsss",   20, PURE, ALU, MIX,   MOD(LO) | MOD(HI) | MOD(SAT)) \
    X(FMA,       "fma",        "dsss",   20, PURE, ALU, MIX,   MODS_FLOAT | MOD(RELU) | MOD(OOB)) \
    X(SAD,       "sad",        "dsss",   20, PURE, ALU, MIX,   0) \
    X(DP4A,      "dp4a",       "dsss",   61, PURE, ALU, MIX,   0) \
    X(DP2A,      "dp2a",       "dsss",   61, PURE, ALU, MIX,   MOD(LO) | MOD(HI)) \
    X(DIV,       "div",        "dss",    20, PURE, ALU, MIX,   MODS_ESTIMATE | MOD(FULL)) \
    X(REM,       "rem",        "dss",    20, PURE, ALU, MIX,   0) \
    X(ABS,       "abs",        "ds",     20, PURE, ALU, MIX,   MOD(FTZ)) \
    X(NEG,       "neg",        "ds",     20, PURE, ALU, NEGATE, MOD(FTZ)) \
    X(MIN,       "min",        "dss",    20, PURE, ALU, MIX,   MODS_EXTREME) \
    X(MAX,       "max",        "dss",    20, PURE, ALU, MIX,   MODS_EXTREME) \
    X(RCP,       "rcp",        "ds",     20, PURE, ALU, MIX,   MODS_ESTIMATE) \
    X(SQRT,      "sqrt",       "ds",     20, PURE, ALU, MIX,   MODS_ESTIMATE) \
    X(RSQRT,     "rsqrt",      "ds",     20, PURE, ALU, MIX,   MOD(APPROX) | MOD(FTZ)) \
    X(SIN,       "sin",        "ds",     20, PURE, ALU, MIX,   MOD(APPROX) | MOD(FTZ)) \
    X(COS,       "cos",        "ds",     20, PURE, ALU, MIX,   MOD(APPROX) | MOD(FTZ)) \
    X(LG2,       "lg2",        "ds",     20, PURE, ALU, MIX,   MOD(APPROX) | MOD(FTZ)) \
    X(EX2,       "ex2",        "ds",     20, PURE, ALU, MIX,   MOD(APPROX) | MOD(FTZ)) \
    X(TANH,      "tanh",       "ds",     75, PURE, ALU, MIX,   MOD(APPROX)) \
    X(COPYSIGN,  "copysign",   "dss",    20, PURE, ALU, MIX,   0) \
    X(TESTP,     "testp",      "ds",     20, PURE, ALU, MIX,   MOD_RANGE(FINITE, SUBNORMAL)) \
    X(AND,       "and",        "dss",    20, PURE, ALU, BITWISE, 0) \
    X(OR,        "or",         "dss",    20, PURE, ALU, BITWISE, 0) \
    X(XOR,       "xor",        "dss",    20, PURE, ALU, BITWISE, 0) \
    X(NOT,       "not",        "ds",     20, PURE, ALU, NEGATE, 0) \
    X(CNOT,      "cnot",       "ds",     20, PURE, ALU, MIX,   0) \
    X(LOP3,      "lop3",       "dssss?s", 50, PURE, ALU, BITWISE, MOD(AND) | MOD(OR)) \
    X(SHL,       "shl",        "dss",    20, PURE, ALU, MOVE_BITS, 0) \
    X(SHR,       "shr",        "dss",    20, PURE, ALU, MOVE_BITS, 0) \
    X(SHF,       "shf",        "dsss",   32, PURE, ALU, MERGE_BITS, MOD_RANGE(LEFT, WRAP)) \
    X(BFE,       "bfe",        "dsss",   20, PURE, ALU, MOVE_BITS, 0) \
    X(BFI,       "bfi",        "dssss",  20, PURE, ALU, MERGE_BITS, 0) \
    X(PRMT,      "prmt",       "dsss",   20, PURE, ALU, MERGE_BITS, MOD_RANGE(F4E, RC16)) \
    X(BREV,      "brev",       "ds",     20, PURE, ALU, MOVE_BITS, 0) \
    X(SZEXT,     "szext",      "dss",    70, PURE, ALU, MOVE_BITS, MOD(CLAMP) | MOD(WRAP)) \
    X(BMSK,      "bmsk",       "dss",    70, PURE, ALU, MIX,   MOD(CLAMP) | MOD(WRAP)) \
    X(POPC,      "popc",       "ds",     20, PURE, ALU, MIX,   0) \
    X(CLZ,       "clz",        "ds",     20, PURE, ALU, MIX,   0) \
    X(BFIND,     "bfind",      "ds",     20, PURE, ALU, MIX,   MOD(SHIFTAMT)) \
    X(FNS,       "fns",        "dsss",   30, PURE, ALU, MIX,   0) \
    X(SETP,      "setp",       "dss?s",  20, PURE, ALU, COMPARE, MODS_COMPARE) \
    X(SET,       "set",        "dss?s",  20, PURE, ALU, COMPARE, MODS_COMPARE) \
    X(SELP,      "selp",       "dsss",   20, PURE, ALU, SELECT, 0) \
    X(SLCT,      "slct",       "dsss",   20, PURE, ALU, SELECT, MOD(FTZ)) \
    X(CVT,       "cvt",        "ds?s",   20, PURE, ALU, CONVERT, MOD_RANGE(RN, FTZ) | MOD_RANGE(SAT, RELU)) \
    X(CVT_PACK,  "cvt.pack",   "dss?s",  72, PURE, ALU, MIX,   MOD(SAT)) \
    X(MOV,       "mov",        "ds",     20, PURE, ALU, COPY,  0) \
    X(CVTA,      "cvta",       "ds",     20, PURE, ALU, COPY,  MOD(TO)) \
    X(ISSPACEP,  "isspacep",   "ds",     20, PURE, ALU, MIX,   0) \
    X(VADD,      "vadd",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT)) \
    X(VSUB,      "vsub",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT)) \
    X(VABSDIFF,  "vabsdiff",   "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT)) \
    X(VMIN,      "vmin",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT)) \
    X(VMAX,      "vmax",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT)) \
    X(VSHL,      "vshl",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT) | MOD(CLAMP) | MOD(WRAP)) \
    X(VSHR,      "vshr",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD(SAT) | MOD(CLAMP) | MOD(WRAP)) \
    X(VSET,      "vset",       "dss?s",  20, PURE, ALU, MIX,   MODS_VIDEO | MOD_RANGE(EQ, GE)) \
    X(VMAD,      "vmad",       "dsss",   20, PURE, ALU, MIX,   MOD(SAT) | MOD_RANGE(PLUS_ONE, SHR15)) \
    X(VADD2,     "vadd2",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VSUB2,     "vsub2",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VABSDIFF2, "vabsdiff2",  "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VMIN2,     "vmin2",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VMAX2,     "vmax2",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VAVRG2,    "vavrg2",     "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VSET2,     "vset2",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD_RANGE(EQ, GE)) \
    X(VADD4,     "vadd4",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VSUB4,     "vsub4",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VABSDIFF4, "vabsdiff4",  "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VMIN4,     "vmin4",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VMAX4,     "vmax4",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VAVRG4,    "vavrg4",     "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD(SAT)) \
    X(VSET4,     "vset4",      "dsss",   30, PURE, ALU, MIX,   MOD(ADD) | MOD_RANGE(EQ, GE)) \
    X(LD,        "ld",         "da?s",   20, READS(SCALAR), MEMORY, FRESH, MODS_ACCESS | MOD(ACQUIRE) | MOD(NC)) \
    X(LDU,       "ldu",        "da",     20, READS(SCALAR), MEMORY, FRESH, MOD(V2) | MOD(V4)) \
    X(ST,        "st",         "as?s",   20, WRITES(SCALAR), MEMORY, FRESH, MODS_ACCESS | MOD(RELEASE)) \
    X(ATOM,      "atom",       "das?ss", 20, UPDATES(SCALAR), MEMORY, FRESH, MODS_ATOMIC | MOD_RANGE(EXCH, CAS) | MOD(ACQUIRE) | MOD(ACQ_REL)) \
    X(RED,       "red",        "as?s",   20, UPDATES(SCALAR), MEMORY, FRESH, MODS_ATOMIC) \
    X(MEMBAR,    "membar",     "",       20, PURE, MEMORY, FRESH, MOD(CTA) | MOD(GL) | MOD(SYS)) \
    X(FENCE,     "fence",      "",       70, PURE, MEMORY, FRESH, MODS_SCOPE | MOD_RANGE(ACQUIRE, SC) | MOD(HINT)) \
    X(PREFETCH,  "prefetch",   "a",      20, PURE, HINT, FRESH, MOD(HINT)) \
    X(PREFETCHU, "prefetchu",  "a",      20, PURE, HINT, FRESH, MOD(HINT)) \
    X(APPLYPRIORITY, "applypriority", "as", 80, PURE, HINT, FRESH, MOD(HINT)) \
    X(CREATEPOLICY, "createpolicy", "d?sss", 80, PURE, HINT, FRESH, MOD(HINT)) \
    X(CREATEPOLICY_RANGE, "createpolicy.range", "dass", 80, PURE, HINT, FRESH, MOD(HINT)) \
    X(CREATEPOLICY_CVT, "createpolicy.cvt", "ds", 80, PURE, HINT, FRESH, MOD(HINT)) \
    X(DISCARD,   "discard",    "as",     80, PURE, HINT, FRESH, MOD(HINT)) \
    X(PROXY_FENCE, "fence.proxy.alias", "", 70, PURE, HINT, FRESH, 0) \
    X(PMEVENT,   "pmevent",    "s",      20, PURE, HINT, FRESH, 0) \
    X(SETMAXNREG, "setmaxnreg", "s",     90, PURE, HINT, FRESH, MODS_WHOLE_WARP | MOD_RANGE(INC, DEC)) \
    X(BULK_PREFETCH, "cp.async.bulk.prefetch", "as?s", 90, PURE, HINT, FRESH, MODS_BULK) \
    X(TENSOR_PREFETCH, "cp.async.bulk.prefetch.tensor", "m?ss", 90, PURE, HINT, FRESH, MODS_TENSOR | MOD(IM2COL)) \
    X(GRID_RELEASE, "griddepcontrol.launch_dependents", "", 90, PURE, HINT, FRESH, 0) \
    X(GRID_WAIT, "griddepcontrol.wait", "", 90, PURE, MEMORY, FRESH, 0) \
    X(ASYNC_FENCE, "fence.proxy.async", "", 90, PURE, MEMORY, FRESH, 0) \
    X(ASYNC_ORDER, "fence.proxy.async::generic", "", 90, PURE, MEMORY, FRESH, MOD_RANGE(ACQUIRE, RELEASE) | MOD(CLUSTER) | MOD(HINT)) \
    X(MAP_FENCE, "fence.proxy.tensormap::generic", "?as", 90, PURE, MEMORY, FRESH, MOD_RANGE(ACQUIRE, RELEASE) | MODS_SCOPE) \
    X(INIT_FENCE, "fence.mbarrier_init", "", 90, PURE, MEMORY, FRESH, MOD(RELEASE) | MOD(CLUSTER)) \
    X(CP_ASYNC,  "cp.async",   "aas?ss", 80, UPDATES(COPY), ASYNC, FRESH, MOD(HINT) | MOD(CACHE_POLICY)) \
    X(CP_COMMIT, "cp.async.commit_group", "", 80, PURE, ASYNC, FRESH, 0) \
    X(CP_WAIT,   "cp.async.wait_group", "s", 80, PURE, ASYNC, FRESH, 0) \
    X(CP_WAIT_ALL, "cp.async.wait_all", "", 80, PURE, ASYNC, FRESH, 0) \
    X(CP_ARRIVE, "cp.async.mbarrier.arrive", "a", 80, UPDATES(BARRIER), ASYNC, FRESH, MOD(NOINC)) \
    X(MBAR_INIT, "mbarrier.init", "as",  80, WRITES(BARRIER), ASYNC, FRESH, 0) \
    X(MBAR_INVAL, "mbarrier.inval", "a", 80, WRITES(BARRIER), ASYNC, FRESH, 0) \
    X(MBAR_ARRIVE, "mbarrier.arrive", "da?s", 80, UPDATES(BARRIER), ASYNC, FRESH, MODS_ARRIVE) \
    X(MBAR_DROP, "mbarrier.arrive_drop", "da?s", 80, UPDATES(BARRIER), ASYNC, FRESH, MODS_ARRIVE) \
    X(MBAR_TEST, "mbarrier.test_wait", "das", 80, READS(BARRIER), ASYNC, FRESH, MODS_WAIT) \
    X(MBAR_TRY,  "mbarrier.try_wait", "das?s", 90, READS(BARRIER), ASYNC, FRESH, MODS_WAIT) \
    X(MBAR_PENDING, "mbarrier.pending_count", "ds", 80, PURE, ASYNC, MIX, 0) \
    X(MBAR_EXPECT, "mbarrier.expect_tx", "as", 90, UPDATES(BARRIER), ASYNC, FRESH, MODS_BARRIER) \
    X(MBAR_COMPLETE, "mbarrier.complete_tx", "as", 90, UPDATES(BARRIER), ASYNC, FRESH, MODS_BARRIER) \
    X(BULK_COMMIT, "cp.async.bulk.commit_group", "", 90, PURE, ASYNC, FRESH, 0) \
    X(BULK_WAIT, "cp.async.bulk.wait_group", "s", 90, PURE, ASYNC, FRESH, MOD(READ)) \
    X(ST_ASYNC,  "st.async",   "asa",    90, WRITES(SCALAR), ASYNC, FRESH, MOD(WEAK) | MOD(SIGNALS) | MOD_RANGE(V2, V4)) \
    X(RED_ASYNC, "red.async",  "asa",    90, UPDATES(SCALAR), ASYNC, FRESH, MOD(RELAXED) | MOD(CLUSTER) | MOD(SIGNALS) | MOD_RANGE(AND, DEC)) \
    X(BULK_COPY, "cp.async.bulk", "aas?xxxs", 90, UPDATES(BULK), BULK, FRESH, MODS_BULK | MOD(SIGNALS) | MOD(MULTICAST) | MOD(PART)) \
    X(BULK_REDUCE, "cp.reduce.async.bulk", "aas?xs", 90, UPDATES(BULK), BULK, FRESH, MODS_BULK | MOD(SIGNALS) | MODS_REDUCE) \
    X(TENSOR_COPY, "cp.async.bulk.tensor", "mm?xsss", 90, UPDATES(TENSOR), BULK, FRESH, MODS_TENSOR | MOD(SIGNALS) | MOD_RANGE(MULTICAST, NO_OFFSETS)) \
    X(TENSOR_REDUCE, "cp.reduce.async.bulk.tensor", "ma?s", 90, UPDATES(TENSOR), BULK, FRESH, MODS_TENSOR | MOD(NO_OFFSETS) | MOD_RANGE(AND, DEC)) \
    X(MAP_REPLACE, "tensormap.replace", "as?s", 90, WRITES(MAP), BULK, FRESH, MOD(HINT) | MOD(FIELD)) \
    X(MAP_COPY,  "tensormap.cp_fenceproxy", "aas", 90, UPDATES(MAP), BULK, FRESH, MODS_WHOLE_WARP | MOD(HINT) | MOD(RELEASE) | MODS_SCOPE) \
    X(CANCEL_TRY, "clusterlaunchcontrol.try_cancel.async", "aa", 100, WRITES(BULK), BULK, FRESH, MOD(SIGNALS) | MOD(MULTICAST)) \
    X(CANCEL_QUERY, "clusterlaunchcontrol.query_cancel", "ds", 100, PURE, CLUSTER, FRESH, MOD(PART) | MOD(V4)) \
    X(MAPA,      "mapa",       "dss",    90, PURE, CLUSTER, FRESH, 0) \
    X(GETCTARANK, "getctarank", "ds",    90, PURE, CLUSTER, FRESH, 0) \
    X(CLUSTER_ARRIVE, "barrier.cluster.arrive", "", 90, PURE, CLUSTER, FRESH, MOD(ALIGNED) | MOD(RELEASE) | MOD(RELAXED)) \
    X(CLUSTER_WAIT, "barrier.cluster.wait", "", 90, PURE, CLUSTER, FRESH, MOD(ALIGNED) | MOD(ACQUIRE)) \
    X(WMMA_LOAD_A, "wmma.load.a", "da?s", 70, READS(TILE), MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA_LOAD_B, "wmma.load.b", "da?s", 70, READS(TILE), MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA_LOAD_C, "wmma.load.c", "da?s", 70, READS(TILE), MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA_STORE, "wmma.store.d", "as?s", 70, WRITES(TILE), MATRIX, FRESH, MODS_MATRIX) \
    X(WMMA,      "wmma.mma",   "dsss",   70, PURE, MATRIX, MIX, MODS_MULTIPLY) \
    X(MMA,       "mma",        "dsss",   70, PURE, MATRIX, MIX, MODS_MULTIPLY) \
    X(MMA_SPARSE, "mma.sp",    "dsssss", 80, PURE, MATRIX, MIX, MODS_MATRIX | MOD(SATFINITE)) \
    X(LDMATRIX,  "ldmatrix",   "da",     75, READS(ROWS), MATRIX, FRESH, MODS_TILE | MOD_RANGE(X1, X4)) \
    X(MOVMATRIX, "movmatrix",  "ds",     75, PURE, MATRIX, MIX, MODS_TILE) \
    X(STMATRIX,  "stmatrix",   "as",     90, WRITES(ROWS), MATRIX, FRESH, MODS_TILE | MOD_RANGE(X1, X4)) \
    X(WGMMA,     "wgmma.mma_async", "dsss?ssss", 90, READS(DESCRIPTOR), MATRIX, FRESH, MODS_WHOLE_WARP | MOD(SHAPE) | MOD(SATFINITE) | MOD(AND) | MOD(POPC)) \
    X(WGMMA_SPARSE, "wgmma.mma_async.sp", "dsssss?ssss", 90, READS(DESCRIPTOR), MATRIX, FRESH, MODS_WHOLE_WARP | MOD(SHAPE) | MOD(SATFINITE)) \
    X(WGMMA_FENCE, "wgmma.fence", "",    90, PURE, MATRIX, FRESH, MODS_WHOLE_WARP) \
    X(WGMMA_COMMIT, "wgmma.commit_group", "", 90, PURE, MATRIX, FRESH, MODS_WHOLE_WARP) \
    X(WGMMA_WAIT, "wgmma.wait_group", "s", 90, PURE, MATRIX, FRESH, MODS_WHOLE_WARP) \
    X(TEX,       "tex",        "dt?s",   20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH | MOD(V2)) \
    X(TEX_LEVEL, "tex.level",  "dts?s",  20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH | MOD(V2)) \
    X(TEX_GRAD,  "tex.grad",   "dtss?s", 20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH | MOD(V2)) \
    X(TLD4_R,    "tld4.r",     "dt?s",   20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH) \
    X(TLD4_G,    "tld4.g",     "dt?s",   20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH) \
    X(TLD4_B,    "tld4.b",     "dt?s",   20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH) \
    X(TLD4_A,    "tld4.a",     "dt?s",   20, READS(TEXTURE), TEXTURE, FRESH, MODS_FETCH) \
    X(TXQ,       "txq",        "dt",     20, PURE, TEXTURE, FRESH, MOD(QUERY)) \
    X(TXQ_LEVEL, "txq.level",  "dts",    30, PURE, TEXTURE, FRESH, MOD(QUERY)) \
    X(SUQ,       "suq",        "dt",     20, PURE, TEXTURE, FRESH, MOD(QUERY)) \
    X(SULD,      "suld.b",     "dt",     20, READS(SURFACE), TEXTURE, FRESH, MODS_SURFACE | MOD(V2) | MOD(V4) | MOD(HINT)) \
    X(SUST,      "sust.b",     "ts",     20, WRITES(SURFACE), TEXTURE, FRESH, MODS_SURFACE | MOD(V2) | MOD(V4) | MOD(HINT)) \
    X(SURED,     "sured.b",    "ts",     20, UPDATES(SURFACE), TEXTURE, FRESH, MODS_SURFACE | MOD(AND) | MOD(OR) | MOD_RANGE(ADD, MAX)) \
    X(SHFL,      "shfl",       "dsss?s", 30, PURE, WARP, FRESH, MOD(SYNC) | MOD_RANGE(UP, IDX)) \
    X(VOTE,      "vote",       "ds?s",   30, PURE, WARP, MIX,  MOD(SYNC) | MOD_RANGE(ALL, BALLOT)) \
    X(MATCH,     "match",      "dss",    70, PURE, WARP, MIX,  MOD(SYNC) | MOD(ALL) | MOD(ANY)) \
    X(REDUX,     "redux",      "dss",    80, PURE, WARP, MIX,  MOD(SYNC) | MOD_RANGE(AND, MAX)) \
    X(ELECT,     "elect",      "ds",     90, PURE, WARP, FRESH, MOD(SYNC)) \
    X(BAR_WARP,  "bar.warp.sync", "s",   30, PURE, WARP, FRESH, 0) \
    X(ACTIVEMASK, "activemask", "d",     30, PURE, CONTROL, FRESH, 0) \
    X(BAR_SYNC,  "barrier.sync", "s?s",  20, PURE, BLOCK, FRESH, MOD(ALIGNED)) \
    X(BAR_ARRIVE, "barrier.arrive", "ss", 20, PURE, BLOCK, FRESH, MOD(ALIGNED)) \
    X(BAR_RED,   "barrier.red", "dss?s", 20, PURE, BLOCK, MIX, MOD(ALIGNED) | MOD(AND) | MOD(OR) | MOD(POPC)) \
    X(NANOSLEEP, "nanosleep",  "s",      70, PURE, CONTROL, FRESH, 0) \
    X(BRA,       "bra",        "l",      20, PURE, CONTROL, FRESH, MOD(UNI)) \
    X(BRX,       "brx.idx",    "sl",     30, PURE, CONTROL, FRESH, MOD(UNI)) \
    X(CALL,      "call",       "vsv",    20, PURE, CONTROL, FRESH, MOD(UNI)) \
    X(RET,       "ret",        "",       20, PURE, CONTROL, FRESH, MOD(UNI)) \
    X(EXIT,      "exit",       "",       20, PURE, CONTROL, FRESH, 0) \
    X(TRAP,      "trap",       "",       20, PURE, CONTROL, FRESH, 0) \
    X(BRKPT,     "brkpt",      "",       20, PURE, CONTROL, FRESH, 0) \
    X(ISTYPEP,   "istypep",    "ds",     30, PURE, NONE, FRESH, 0) \
    X(SUST_FORMATTED, "sust.p", "ts",    20, WRITES(SURFACE), NONE, FRESH, 0) \
    X(SURED_FORMATTED, "sured.p", "ts",  20, UPDATES(SURFACE), NONE, FRESH, 0) \
    X(STACK_SAVE, "stacksave", "d",      52, PURE, NONE, FRESH, 0) \
    X(STACK_RESTORE, "stackrestore", "s", 52, PURE, NONE, FRESH, 0) \
    X(ALLOCA,    "alloca",     "ds?s",   52, PURE, NONE, FRESH, 0) \
    X(MULTIMEM_LOAD, "multimem.ld_reduce", "da", 90, READS(PEER), NONE, FRESH, 0) \
    X(MULTIMEM_STORE, "multimem.st", "as", 90, WRITES(PEER), NONE, FRESH, 0) \
    X(MULTIMEM_RED, "multimem.red", "as", 90, UPDATES(PEER), NONE, FRESH, 0) \
    X(MULTIMEM_COPY, "multimem.cp.async.bulk", "aas?s", 90, UPDATES(PEER), NONE, FRESH, 0) \
    X(MULTIMEM_REDUCE, "multimem.cp.reduce.async.bulk", "aas", 90, UPDATES(PEER), NONE, FRESH, 0) \
    X(ST_BULK,   "st.bulk",    "ass",    100, WRITES(BULK), NONE, FRESH, 0) \
    X(TC_ALLOC,  "tcgen05.alloc", "as",  100, WRITES(DESCRIPTOR), NONE, FRESH, 0) \
    X(TC_DEALLOC, "tcgen05.dealloc", "ss", 100, PURE, NONE, FRESH, 0) \
    X(TC_RELINQUISH, "tcgen05.relinquish_alloc_permit", "", 100, PURE, NONE, FRESH, 0) \
    X(TC_LOAD,   "tcgen05.ld", "da?s",   100, READS(DESCRIPTOR), NONE, FRESH, 0) \
    X(TC_STORE,  "tcgen05.st", "as?s",   100, WRITES(DESCRIPTOR), NONE, FRESH, 0) \
    X(TC_LOAD_WAIT, "tcgen05.wait::ld", "", 100, PURE, NONE, FRESH, 0) \
    X(TC_STORE_WAIT, "tcgen05.wait::st", "", 100, PURE, NONE, FRESH, 0) \
    X(TC_COPY,   "tcgen05.cp", "as",     100, UPDATES(DESCRIPTOR), NONE, FRESH, 0) \
    X(TC_SHIFT,  "tcgen05.shift", "a",   100, UPDATES(DESCRIPTOR), NONE, FRESH, 0) \
    X(TC_MMA,    "tcgen05.mma", "asss?ssss", 100, UPDATES(DESCRIPTOR), NONE, FRESH, 0) \
    X(TC_FENCE_BEFORE, "tcgen05.fence::before_thread_sync", "", 100, PURE, NONE, FRESH, 0) \
    X(TC_FENCE_AFTER, "tcgen05.fence::after_thread_sync", "", 100, PURE, NONE, FRESH, 0) \
    X(TC_COMMIT, "tcgen05.commit", "a?s", 100, UPDATES(PEER), NONE, FRESH, 0)

// Words that the CPU engine cannot run, though it runs the instruction without them. UNKNOWN stands
// for any instruction.
#define PTX_NEWER_FORMS(X) /* opcode, words, first architecture */ \
    X(ST_ASYNC, "release", 100) X(RED_ASYNC, "release", 100) X(BULK_COPY, "cp_mask", 100) \
    X(UNKNOWN, "tile::gather4", 100) X(UNKNOWN, "tile::scatter4", 100) X(UNKNOWN, "im2col::w", 100) \
    X(UNKNOWN, "im2col::w::128", 100) X(UNKNOWN, "cta_group::1", 100) X(UNKNOWN, "cta_group::2", 100) \
    X(MAP_REPLACE, "swizzle_atomicity", 100) \
    X(LD, "v8", 100) X(ST, "v8", 100) X(REDUX, "f32", 100) X(CVT, "rs", 100) \
    X(UNKNOWN, "f32x2", 100) X(UNKNOWN, "m8n16", 100) X(UNKNOWN, "m16n16", 100) \
    X(STMATRIX, "m16n8", 100) X(CVT, "e2m1x2", 100) X(CVT, "e2m3x2", 100) X(CVT, "e3m2x2", 100) \
    X(CVT, "ue8m0x2", 100) X(CVT, "s2f6x2", 100) X(UNKNOWN, "kind::f8f6f4", 100) \
    X(UNKNOWN, "block_scale", 100)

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
#define MODS_EXTREME (MOD(FTZ) | MOD_RANGE(KEEP_NAN, ABS) | MOD(RELU))
#define MODS_TEST (MOD_RANGE(EQ, IS_NAN) | MOD(LO) | MOD(HI))
#define MODS_COMPARE (MODS_TEST | MOD_RANGE(AND, XOR) | MOD(FTZ))
#define MODS_SCOPE (MOD(CTA) | MOD(CLUSTER) | MOD(GPU) | MOD(SYS))
#define MODS_ORDER (MOD(RELAXED) | MODS_SCOPE | MOD(CACHE_POLICY))
#define MODS_ACCESS \
    (MODS_ORDER | MOD(WEAK) | MOD(VOLATILE) | MOD(MMIO) | MOD(HINT) | MOD(V2) | MOD(V4))
#define MODS_ATOMIC (MODS_ORDER | MOD(RELEASE) | MODS_REDUCE | MOD_RANGE(V2, V8))
#define MODS_REDUCE (MOD_RANGE(AND, DEC) | MOD(NOFTZ))
#define MODS_BARRIER (MOD(RELAXED) | MOD(CTA) | MOD(CLUSTER))
#define MODS_ARRIVE (MODS_BARRIER | MOD(NO_COMPLETE) | MOD(RELEASE) | MOD(EXPECT_TX))
#define MODS_WAIT (MODS_BARRIER | MOD(PARITY) | MOD(ACQUIRE))
#define MODS_BULK (MOD(HINT) | MOD(CACHE_POLICY))
#define MODS_TENSOR (MODS_BULK | MOD(GEOMETRY))
#define MODS_WHOLE_WARP (MOD(SYNC) | MOD(ALIGNED))
#define MODS_VIDEO MOD_RANGE(ADD, MAX)
#define MODS_TILE (MOD(SYNC) | MOD(ALIGNED) | MOD(SHAPE) | MOD(TRANSPOSE))
#define MODS_MATRIX (MOD(SYNC) | MOD(ALIGNED) | MOD(SHAPE) | MOD(LAYOUT))
#define MODS_MULTIPLY \
    (MODS_MATRIX | MOD_RANGE(RN, RP) | MOD(SATFINITE) | MOD(AND) | MOD(XOR) | MOD(POPC))
#define MODS_FETCH (MOD(GEOMETRY) | MOD(V4))
#define MODS_SURFACE (MOD(GEOMETRY) | MOD(TRAP) | MOD(CLAMP) | MOD(ZERO))

enum ptx_class { CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT, CLASS_PREDICATE };

enum ptx_unit {
    UNIT_ALU,     // a pure function of one thread's operands
    UNIT_MEMORY,  // loads, stores, atomics and fences
    UNIT_HINT,    // affects speed only
    UNIT_ASYNC,   // asynchronous copies, and barriers that live in memory
    UNIT_BULK,    // copies of ranges and of tensors' boxes, and tensor maps
    UNIT_CLUSTER, // addresses in other blocks, and the cluster's barrier
    UNIT_WARP,    // waits for the lanes in its mask
    UNIT_BLOCK,   // waits for threads of the block
    UNIT_CONTROL,
    UNIT_MATRIX,  // the whole warp works on one matrix
    UNIT_TEXTURE, // textures and surfaces
    UNIT_NONE,    // the CPU engine has no handler
};

enum ptx_addressing {
    ADDRESSING_NONE,
    ADDRESSING_SCALAR,  // a value or a vector at each thread's address
    ADDRESSING_COPY,    // a few bytes from global to shared memory
    ADDRESSING_TILE,    // a matrix with a stride, for the whole warp
    ADDRESSING_ROWS,    // some lanes each give the address of a row
    ADDRESSING_BARRIER, // an mbarrier
    ADDRESSING_TEXTURE,
    ADDRESSING_SURFACE,
    ADDRESSING_BULK,       // a range
    ADDRESSING_TENSOR,     // a tensor map's box
    ADDRESSING_MAP,        // a tensor map itself
    ADDRESSING_DESCRIPTOR, // a matrix descriptor, or tensor memory
    ADDRESSING_PEER,       // the memory of other devices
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
    unsigned architecture; // 80 for sm_80; 20 if every GPU with generic addresses has it
    enum ptx_addressing addressing;
    bool reads, writes;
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
    uint16_t shape[3];
};
struct ptx_word ptx_lookup_word(const char *word, size_t length);

// Matches the longest opcode at the start of a dotted name, and says how much of the name it took.
enum ptx_opcode ptx_lookup_opcode(const char *name, size_t length, size_t *taken,
                                  ptx_modifiers *implied);
bool ptx_lookup_special(const char *name, size_t length, enum ptx_special *special);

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
    case PTX_U16X2: return PTX_U16;
    case PTX_S16X2: return PTX_S16;
    case PTX_E4M3X2: return PTX_E4M3;
    case PTX_E5M2X2: return PTX_E5M2;
    default: return type;
    }
}
