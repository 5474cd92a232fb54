/* In a program that has destructors, the compiler replaces this by a function that calls them. */

void __minicc_finish(void) {}
