// Times liblutlm's calls beside KenLM's own C++, for `benchmarks/embedding.py`.
//   streams MODEL TEXT KENLM_BINARY KENLM_TEXT
// For each job named on standard input, it runs that once, and prints its total.
#include <lutlm.h>

#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <lm/model.hh>
#include <map>
#include <numeric>
#include <sstream>

namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const char* path) {
  Lines lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// Each line's, and then that of the end token.
template <typename IdOf>
std::vector<std::vector<int32_t>> ids_of(const Lines& lines, IdOf id_of) {
  std::vector<std::vector<int32_t>> sentences;
  for (const std::string& line : lines) {
    std::istringstream words(line + " </s>");
    sentences.emplace_back();
    for (std::string word; words >> word;) sentences.back().push_back(id_of(word));
  }
  return sentences;
}

}  // namespace

int main(int, char** arguments) {
  char error[512];
  lutlm_model* model = lutlm_open(arguments[1], error, sizeof error);
  if (!model) return std::cerr << error << "\n", 1;
  const Lines lines = lines_of(arguments[2]);
  const auto ours = ids_of(lines, [&](const std::string& word) {
    return lutlm_token_id(model, word.data(), word.size());
  });
  const lm::ngram::ProbingModel kenlm(arguments[3]);
  const auto theirs = ids_of(lines_of(arguments[4]), [&](const std::string& word) {
    return kenlm.GetVocabulary().Index(word);
  });

  std::map<std::string, std::function<double()>> jobs;
  jobs["kenlm"] = [&] {
    double total = 0;
    lm::ngram::State states[2];
    for (const std::vector<int32_t>& sentence : theirs) {
      states[0] = kenlm.BeginSentenceState();
      for (size_t at = 0; at < sentence.size(); at++)
        total += kenlm.Score(states[at % 2], sentence[at], states[1 - at % 2]);
    }
    return total;
  };
  jobs["step"] = [&] {
    double total = 0;
    std::vector<char> state(lutlm_state_size(model));
    for (const std::vector<int32_t>& sentence : ours) {
      lutlm_start(model, state.data());
      for (const int32_t token : sentence)
        total += lutlm_step(model, state.data(), token, state.data());
    }
    return total;
  };
  jobs["line"] = [&] {
    double total = 0;
    for (const std::string& line : lines) total += lutlm_score(model, line.data(), line.size());
    return total;
  };
  jobs["batch"] = [&] {
    std::vector<const char*> texts;
    std::vector<size_t> sizes;
    for (const std::string& line : lines)
      texts.push_back(line.data()), sizes.push_back(line.size());
    std::vector<double> scores(lines.size());
    lutlm_score_batch(model, texts.data(), sizes.data(), lines.size(), scores.data());
    return std::accumulate(scores.begin(), scores.end(), 0.0);
  };

  for (std::string name; std::getline(std::cin, name);)
    std::cout << std::setprecision(17) << jobs.at(name)() << std::endl;
  lutlm_close(model);
}
