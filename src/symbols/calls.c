// The little that must be known of x86-64 to tell a return address from any other.
#include "symbols/binary.h"

enum { DIRECT_CALL = 0xe8, DIRECT_CALL_BYTES = 5, INDIRECT_GROUP = 0xff, LONGEST_CALL = 7 };

// FF /2, then perhaps a SIB byte and a displacement. Prefixes come before, and do not matter.
static bool is_indirect_call(const uint8_t *code, size_t length) {
    unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, base = code[1] & 7;
    bool has_sib = mode != 3 && base == 4;
    if (code[0] != INDIRECT_GROUP || operation != 2 || (has_sib && length < 3))
        return false;
    if (has_sib)
        base = code[2] & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return length == 2 + has_sib + displacement;
}

bool binary_follows_call(const struct binary *binary, uint64_t address) {
    if (!binary_code(binary, address - 1, 1))
        return binary_is_code(binary, address - 1);
    const uint8_t *code = binary_code(binary, address - DIRECT_CALL_BYTES, DIRECT_CALL_BYTES);
    int32_t distance = 0;
    if (code && code[0] == DIRECT_CALL) {
        memcpy(&distance, code + 1, sizeof distance);
        if (binary_is_code(binary, address + (uint64_t)distance))
            return true;
    }
    for (size_t length = 2; length <= LONGEST_CALL; length++)
        if ((code = binary_code(binary, address - length, length)) &&
            is_indirect_call(code, length))
            return true;
    return false;
}

bool binary_is_signal_return(const struct binary *binary, uint64_t address) {
    static const uint8_t RT_SIGRETURN[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    const uint8_t *code = binary_code(binary, address, sizeof RT_SIGRETURN);
    return code && !memcmp(code, RT_SIGRETURN, sizeof RT_SIGRETURN);
}
