// Makes variants of the same text alike, by a model's own tables. `text/tokenizing/folding.py`
// defines it.
#pragma once

#include <functional>
#include <vector>

#include "container/arrays.h"
#include "text/utf8.h"

namespace lutlm {

class Folding {
 public:
  // From the arrays under `fold/`, of which there may be none.
  explicit Folding(const Arrays& arrays);

  bool empty() const { return rules_.empty(); }
  // The markers stay as they are.
  String operator()(StringView text) const;

 private:
  String rewritten(StringView text) const;

  std::vector<std::function<String(StringView)>> rules_;
};

}  // namespace lutlm
