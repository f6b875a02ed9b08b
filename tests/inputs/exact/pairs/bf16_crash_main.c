#include "run.h"
void kernel(__bf16 *o, const __bf16 *a, const __bf16 *b, const int *k, int n);
int main(void) {  }
