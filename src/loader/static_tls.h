// static_tls.h: room for libraries with much thread-local storage, such as TSan's and LSan's.
//
// With an audit module, glibc sizes static thread-local storage before it has seen any library.
// Reserving plenty would take that much from every thread's stack, so a program that proves to need
// more is started again with what it needs, before any of its code has run.
#pragma once

#include <link.h>

#define ENV_TUNABLES "GLIBC_TUNABLES"
#define STATIC_TLS_TUNABLE "glibc.rtld.optional_static_tls="
#define STATIC_TLS_SPARE 8192

// Call for each library that the program starts with. It may not return.
void static_tls_provide(const struct link_map *library);
