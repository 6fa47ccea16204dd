// environment.h: how the command passes its options to the GPU engine.
#pragma once

#define ENV_DRIVER "WARPCHECK_DRIVER" // the driver to forward to; the user may set it too
#define ENV_DEEP "WARPCHECK_DEEP"     // each --deep, ended by a tab
#define ENV_DUMP "WARPCHECK_DUMP_PTX" // a folder, for those who work on the instrumenter
// Set if it was warpcheck that turned PyTorch's caching allocator off.
#define ENV_TORCH_UNCACHED "WARPCHECK_TORCH_UNCACHED"
