// swaps.h: compare-and-swap, and the atomics of one or two bytes that are made of it.
//
// Hardware has few such atomics, so libcu++, PyTorch and XLA load and swap the aligned word around
// them. That word may end past their object, which is harmless.
#pragma once

#include "ptx/module.h"

enum { SWAPPED_WORD_BYTES = 4 };

typedef VEC(const struct ptx_insn *) swap_list;

// The instruction, or a call of a wrapper around it.
bool is_compare_and_swap(const struct ptx_insn *insn);
swap_list swaps_of(const struct ptx_function *function);
// Whether the access may be part of a small atomic, given its function's swaps.
bool may_serve_small_atomic(const struct ptx_insn *insn, uint32_t size, const swap_list *swaps);
