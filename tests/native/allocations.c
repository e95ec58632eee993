/* Counts what a new thread allocates in its first steps, with glibc:   allocations MODEL...
 * It prints that for each model, and then the same for scoring a line, which does allocate. */
#include <lutlm.h>
#include <pthread.h>
#include <stdio.h>

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);

static volatile size_t allocations;
void* malloc(size_t bytes) { return allocations++, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) { return allocations++, __libc_calloc(count, bytes); }
void* aligned_alloc(size_t unit, size_t bytes) {
  return allocations++, __libc_memalign(unit, bytes);
}

static void* count(void* model) {
  void* state = malloc(lutlm_state_size(model));
  allocations = 0;
  lutlm_start(model, state);
  for (int32_t token = -2; token < (int32_t)lutlm_vocabulary_size(model) + 2; token++)
    lutlm_step(model, state, token, state);
  const size_t in_steps = allocations;
  lutlm_score(model, "a line of words", 15);
  printf("%zu %zu\n", in_steps, allocations - in_steps);
  return NULL;
}

int main(int size, char** arguments) {
  pthread_attr_t small_stack; /* the least that the manual asks for */
  if (pthread_attr_init(&small_stack) || pthread_attr_setstacksize(&small_stack, 128000)) return 1;
  for (int at = 1; at < size; at++) {
    pthread_t thread;
    lutlm_model* model = lutlm_open(arguments[at], NULL, 0);
    if (!model || pthread_create(&thread, &small_stack, count, model) || pthread_join(thread, NULL))
      return 1;
  }
  return 0;
}
