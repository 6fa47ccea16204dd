// host_faults.h: reports host code that touches device memory, and then lets the program end as it
// would have.
#pragma once

void host_faults_install(void);
