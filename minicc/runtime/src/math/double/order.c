#include "../exact/order.h"
