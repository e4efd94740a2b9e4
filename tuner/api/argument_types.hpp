#pragma once

#include <span>
#include <vector>

#include "tuner/api/include/launchtune/launchtune.hpp"
#include "tuner/model/spec/signature.hpp"
#include "tuner/model/spec/spec.hpp"

namespace launchtune::detail {

// The types that a program must give a kernel.
class ArgumentTypes {
 public:
  ArgumentTypes(const lt::Spec& spec, const lt::Signature& signature);
  // Refuses others. It allocates only to do that.
  void check(std::span<const Type> given) const;
  void check_count(std::size_t given) const;
  std::size_t bytes_of(std::size_t argument) const { return signature_.parameters.at(argument).bytes; }

 private:
  lt::Signature signature_;
  std::vector<std::string> names_;
  std::vector<Type> wanted_;
};

}  // namespace launchtune::detail
