/* Makes every call of lutlm.h, on any platform:   probe MODEL LINES [MODEL LINES]...
 * LINES has a NUL after each. It checks that the calls agree with each other, and prints their
 * answers for `probing.py` as a line of JSON for each model. */
#include <lutlm.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, lutlm_last_error()), exit(1)

enum { MOST_LINES = 1000, MOST_TOKENS = 20000, TOP = 3 };

/* It starts at an odd address, as do all the states. */
static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  CHECK(file && !fseek(file, 0, SEEK_END));
  char* bytes = (char*)malloc((*size = (size_t)ftell(file)) + 1) + 1;
  rewind(file);
  CHECK(fread(bytes, 1, *size, file) == *size && !fclose(file));
  return bytes;
}

static void print_numbers(const char* key, const double* numbers, size_t count) {
  printf("\"%s\": [", key);
  for (size_t at = 0; at < count; at++)
    printf(isinf(numbers[at]) ? "%s-Infinity" : "%s%.17g", at ? "," : "", numbers[at]);
  printf("], ");
}

static void print_bytes(const char* key, const char* bytes, size_t count) {
  printf("\"%s\": \"", key);
  while (count--) printf("%02x", (unsigned char)*bytes++);
  printf("\"");
}

static int are_close(double a, double b) { return a == b || fabs(a - b) < 1e-9 * (1 + fabs(a)); }

static void check_beam(const lutlm_model* model, const char* state) {
  enum { BEAM = 61 };
  const size_t size = lutlm_state_size(model);
  char *all = malloc(size * BEAM), *alone = malloc(size);
  const void* states[BEAM];
  void* next[BEAM];
  int32_t tokens[BEAM];
  double scores[BEAM];
  for (size_t at = 0; at < BEAM; at++) {
    next[at] = memcpy(all + at * size, state, size);
    states[at] = at % 2 ? next[at] : state;
    tokens[at] = (int32_t)(at % (lutlm_vocabulary_size(model) + 2)) - 1;
  }
  CHECK(!lutlm_step_batch(model, states, tokens, BEAM, next, scores));
  for (size_t at = 0; at < BEAM; at++)
    CHECK(lutlm_step(model, state, tokens[at], alone) == scores[at] &&
          !memcmp(alone, next[at], size));
  free(all), free(alone);
}

static void probe_line(const lutlm_model* model, const char* line, char* state) {
  static int32_t ids[MOST_TOKENS + 1];
  static double numbers[MOST_TOKENS + 1];
  const size_t bytes = strlen(line), size = lutlm_state_size(model);
  const ptrdiff_t count = lutlm_tokenize(model, line, bytes, ids, MOST_TOKENS);
  CHECK(0 <= count && count <= MOST_TOKENS);
  for (ptrdiff_t at = 0; at < count; at++) numbers[at] = ids[at];
  print_numbers("ids", numbers, count);

  char* other = malloc(size);
  double total = 0;
  lutlm_start(model, state), lutlm_start(model, other);
  for (ptrdiff_t at = 0; at < count; at++)
    total += numbers[at] = lutlm_step(model, state, ids[at], state);
  CHECK(are_close(total, lutlm_step_through(model, other, ids, count, other)));
  CHECK(!memcmp(state, other, size));
  numbers[count] = lutlm_step(model, state, lutlm_token_id(model, "</s>", 4), other);
  print_numbers("steps", numbers, count + 1);
  free(other);

  numbers[0] = lutlm_score(model, line, bytes),
  numbers[1] = lutlm_score_spelling(model, line, bytes);
  print_numbers("score", numbers, 1), print_numbers("spelling", numbers + 1, 1);
  print_bytes("state", state, size);
}

static void probe_predictions(const lutlm_model* model, const char* state, const char* typed) {
  double *all = malloc(lutlm_vocabulary_size(model) * sizeof(double)), best[TOP];
  int32_t ids[TOP];
  CHECK(!lutlm_distribution(model, state, all));
  print_numbers("distribution", all, lutlm_vocabulary_size(model));
  const ptrdiff_t count = lutlm_top(model, state, TOP, ids, best);
  CHECK(count > 0);
  for (ptrdiff_t at = 0; at < count; at++) CHECK(are_close(all[ids[at]], best[at]));
  print_numbers("top", best, count);
  const int32_t drawn = lutlm_sample(model, state, 0.5, 0.5);
  CHECK(best[0] > 0 ? drawn >= 0 && all[drawn] > 0 : drawn == -1);
  free(all);

  char words[4096] = {0};
  const ptrdiff_t offered =
      lutlm_complete(model, typed, strlen(typed), TOP, words, sizeof words, best);
  CHECK(offered >= 0);
  size_t bytes = 0;
  for (ptrdiff_t at = 0; at < offered; at++) bytes += strlen(words + bytes) + 1;
  print_numbers("offered", best, offered), print_bytes("words", words, bytes);
}

static void probe(const char* model_path, const char* lines_path) {
  char error[1024];
  size_t size, count = 0, sizes[MOST_LINES];
  lutlm_model* model = lutlm_open(model_path, error, sizeof error);
  char* file = read_file(model_path, &size);
  lutlm_model* twin = lutlm_open_memory(file, size, NULL, 0);
  CHECK(model && twin);
  CHECK(!lutlm_open_memory(file, size - 1, error, sizeof error) && strstr(error, "cut short"));
  file[size - 1] ^= 1;
  CHECK(!lutlm_open_memory(file, size, error, sizeof error) && strstr(error, "checksum"));
  free((char*)memset(file, 0, size) - 1);

  char *text = read_file(lines_path, &size),
       *state = (char*)malloc(lutlm_state_size(model) + 1) + 1;
  const char* lines[MOST_LINES];
  double scores[MOST_LINES];
  printf("{\"lines\": [");
  for (size_t at = 0; at < size; at += sizes[count++] + 1) {
    CHECK(count < MOST_LINES);
    sizes[count] = strlen(lines[count] = text + at);
    printf(count ? ", {" : "{"), probe_line(model, lines[count], state), printf("}");
  }
  printf("], ");
  CHECK(count && !lutlm_score_batch(twin, lines, sizes, count, scores));
  print_numbers("batch", scores, count);
  check_beam(twin, state);
  probe_predictions(model, state, lines[count - 1]);
  printf("}\n");
  free(text - 1), free(state - 1), lutlm_close(model), lutlm_close(twin);
}

int main(int count, char** arguments) {
  char error[1024];
  CHECK(!lutlm_open("no such file", error, sizeof error) && strstr(error, "does not exist"));
  for (int at = 1; at + 1 < count; at += 2) probe(arguments[at], arguments[at + 1]);
  return 0;
}
