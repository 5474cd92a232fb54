#define SINGLE
#include "../exact/order.h"
