// faults.h: turns what checked kernels have recorded into findings. These take the engine's lock
// themselves.
//
// A site's first fault is in host memory at once, and is reported after the next driver call, or by
// a thread that watches in case there is none. How often it happened is on the device, and is read
// when the program has waited.
#pragma once

#include "gpu/code/kernels.h"

// Returns the device's address for the word that the stand-in must set after a record; 0 on
// failure.
uint64_t faults_watch(struct standin *standin);
void faults_start_watching(void);
void faults_poll(void);    // cheap if nothing has been signalled
void faults_collect(void); // whether or not it has
bool faults_await_counting(void);
void faults_count(const struct gpu_context *context, bool is_idle); // the context must be current
// Waits until the context is idle, and reports all that its kernels have found. Call unlocked.
CUresult faults_settle(const struct gpu_context *context);

// Whether an assertion, trap or hang that was reported accounts for a context's death.
bool faults_explain_loss(void);
void faults_expect_loss(void);
void faults_note_fresh_context(void);
void faults_forget(void); // in a forked child

// fault_decode.c
struct occurrence report_record(const struct standin *standin, size_t site);
