// Prints a line of English for each clip. A clip is raw 32-bit floats, at 16 kHz in one channel.
//
// `fusion.h` adds a weight, here 0.1, times the model's log probability to each of Whisper's
// logits. Train the model on Whisper's own tokens, and on text with capitals and punctuation, as
// Whisper writes it:
//
//   lutlm train sentences.txt --tokenizer openai/whisper-tiny -o for-whisper.lutlm
//   make transcriber
//   ffmpeg -i talk.wav -ar 16000 -ac 1 -f f32le talk.f32
//   build/example-whisper/transcribe build/whisper-tiny.bin for-whisper.lutlm 0.1 talk.f32
//
// `make example-whisper` does all that for a folder of clips, and counts the errors. Both targets
// take whisper.cpp from conda-forge. That build uses no AVX, and is several times slower than one
// for your own CPU.
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <thread>

#include "fusion.h"

namespace {

constexpr int kBeams = 5;

std::vector<float> read_clip(const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(std::string(path) + " cannot be read; check the path.");
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  std::vector<float> samples(bytes.size() / sizeof(float));
  std::memcpy(samples.data(), bytes.data(), samples.size() * sizeof(float));
  return samples;
}

void transcribe(int count, char** arguments) {
  char error[512];
  const std::unique_ptr<lutlm_model, decltype(&lutlm_close)> model(
      lutlm_open(arguments[2], error, sizeof error), lutlm_close);
  if (!model) throw std::runtime_error(error);
  whisper_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::cerr << text;
      },
      nullptr);
  ggml_backend_load_all();
  const std::unique_ptr<whisper_context, decltype(&whisper_free)> whisper(
      whisper_init_from_file_with_params(arguments[1], whisper_context_default_params()),
      whisper_free);
  if (!whisper) throw std::runtime_error("Whisper's model did not open; make it with convert.py.");

  whisper_full_params parameters = whisper_full_default_params(WHISPER_SAMPLING_BEAM_SEARCH);
  parameters.beam_search.beam_size = kBeams;
  parameters.n_threads = std::clamp<int>(std::thread::hardware_concurrency(), 1, 4);
  parameters.print_progress = false;
  parameters.temperature_inc = 0;  // fused scores would otherwise set off retries
  const float weight = std::stof(arguments[3]);
  Fusion fusion(whisper.get(), model.get(), weight);
  if (weight > 0) fusion.attach(parameters);

  for (int clip = 4; clip < count; clip++) {
    const std::vector<float> samples = read_clip(arguments[clip]);
    if (whisper_full(whisper.get(), parameters, samples.data(), static_cast<int>(samples.size())))
      throw std::runtime_error(std::string("Whisper failed on ") + arguments[clip]);
    for (int segment = 0; segment < whisper_full_n_segments(whisper.get()); segment++)
      std::cout << whisper_full_get_segment_text(whisper.get(), segment);
    std::cout << std::endl;
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 5)
    throw std::runtime_error("Usage: transcribe WHISPER.bin MODEL.lutlm WEIGHT CLIP...");
  transcribe(count, arguments);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
