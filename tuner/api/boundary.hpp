#pragma once

#include <cxxabi.h>

#include "tuner/api/include/launchtune/launchtune.hpp"
#include "tuner/tune/tune.hpp"

// Where the public types meet the internal ones.
namespace launchtune::detail {

struct Parsed {
  lt::Spec spec;
};

struct Access {
  static const lt::Spec& spec_of(const Spec& spec) { return spec.parsed_->spec; }

  static const Outcome& outcome_of(const Result& result) { return *result.outcome_; }
  static const PreparedLaunch& prepared_of(const Launch& launch) { return *launch.prepared_; }
  static Tuner& tuner_of(const Kernel& kernel) { return *kernel.tuner_; }

  template <class Public, class Inner>
  static Public wrap(std::shared_ptr<Inner> inner) {
    return Public(std::move(inner));
  }
};

// Whatever `work` throws leaves as an Error.
template <class Work>
auto guarded(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const lt::Error& error) {
    throw Error(static_cast<Error::Cause>(error.cause()), error.what());
  } catch (const std::exception& error) {
    throw Error(Error::Cause::failed, error.what());
  } catch (const abi::__forced_unwind&) {
    throw;  // the thread is being cancelled
  } catch (...) {
    throw Error(Error::Cause::failed, "a callback threw");
  }
}

Config to_public(const lt::Config& config, const lt::Dim3& grid, std::int64_t shared_bytes);

// Each size as a rule that replaces the spec's own. Refuses one that is given twice.
std::vector<lt::Rule> rules_of(const Sizes& sizes, const lt::Spec& spec);

// `adjust` sets what the public options do not offer.
Result tune(const lt::Spec& spec, const Options& options, const std::function<void(lt::TuneOptions&)>& adjust);

}  // namespace launchtune::detail
