/* Scores some words one at a time, as a decoder would:   score MODEL WORD... */
#include <lutlm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char** arguments) {
  char error[512] = "Usage: score MODEL WORD...";
  lutlm_model* model = count > 1 ? lutlm_open(arguments[1], error, sizeof error) : NULL;
  if (!model) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  void* state = malloc(lutlm_state_size(model));
  lutlm_start(model, state);
  for (int at = 2; at <= count; at++) {
    const char* word = at < count ? arguments[at] : "</s>";
    const int32_t token = lutlm_token_id(model, word, strlen(word));
    printf("%s\t%f\n", word, lutlm_step(model, state, token, state));
  }
  free(state);
  lutlm_close(model);
  return 0;
}
