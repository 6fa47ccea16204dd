#include "cpu/scalar/scalar.h"
