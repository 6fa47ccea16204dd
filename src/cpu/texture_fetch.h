#include "cpu/texture/fetch.h"
