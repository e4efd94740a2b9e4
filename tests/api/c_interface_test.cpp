#include <gmock/gmock.h>

#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

// Each program replays what the command line recorded.
class CInterface : public ::testing::Test {
 protected:
  void SetUp() override {
    project.script.time_us = "100 / tile";
    project.tune({"-o", project / "recorded.toml"});
  }

  std::string output_from(Command compiler, const std::string& name, const std::string& source) const {
    const Path libraries = programs_folder().parent_path() / "lib";
    compiler.insert(compiler.end(), {"-Wall", "-Wextra", "-Werror", "-I", source_folder() / "tuner/api/include",
                                     project.write(name, source), "-o", project / "main", "-L", libraries,
                                     "-llaunchtune", "-Wl,--allow-shlib-undefined,-rpath," + libraries.string()});
    const ProcessOutput built = run_program(compiler);
    if (built.exit_status != 0) return built.err;
    const ProcessOutput ran = run_program(
        {"env", "-C", project.path(), "LAUNCHTUNE_CACHE_DIR=" + (programs_folder() / "test-cache").string(), "./main"});
    return ran.out + ran.err;
  }

  Project project{"parameters.tile = [1, 2, 4]"};
};

TEST_F(CInterface, TunesFromC99AndSaysWhyACallFails) {
  EXPECT_EQ(output_from({"gcc", "-std=c99", "-pedantic"}, "main.c", R"(#include <launchtune/launchtune.h>
#include <stdio.h>
#include <string.h>
static int always(void* calls) { return ++*(int*)calls; }
static void show(launchtune_status status, const char* words) { printf("%d%s ", status, strstr(launchtune_last_error(), words) ? "" : "?"); }
int main(void) {
  launchtune_spec* spec; launchtune_options* options; launchtune_result* result; launchtune_kernel* kernel; launchtune_launch* launch;
  launchtune_shape shape; double time_us; int calls = 0; launchtune_size size = {"m", 1};
  show(launchtune_spec_load("absent.toml", &spec), "absent.toml");
  show(launchtune_tune(spec, NULL, &result), "'spec' is NULL");
  show(launchtune_spec_load("spec.toml", &spec), "");
  show(launchtune_options_create(&options), "");
  show(launchtune_options_set(options, "budget", "many"), "'many' is not");
  show(launchtune_options_set(options, "colour", "red"), "no option 'colour'");
  show(launchtune_options_set(options, "replay", "recorded.trials.jsonl"), "");
  show(launchtune_tune(spec, options, &result), "");
  show(launchtune_result_best(result, launchtune_result_count(result), NULL, NULL), "no winner 1");
  show(launchtune_result_best(result, 0, &shape, &time_us), "");
  printf("[%g %u %c] ", time_us, shape.block[0], launchtune_result_json(result)[0]);
  show(launchtune_result_save(result, "saved.toml"), "");
  launchtune_result_free(result);
  show(launchtune_kernel_create(spec, "saved.toml", NULL, &kernel), "");
  show(launchtune_kernel_select(kernel, &size, 1, &launch), "no size 'm'");
  launchtune_options_set_cancel(options, always, &calls);
  show(launchtune_tune(spec, options, &result), "interrupted");
  launchtune_result_free(result); launchtune_launch_free(launch); launchtune_kernel_free(kernel);
  launchtune_options_free(options); launchtune_spec_free(spec);
  return 0;
})"),
            "2 2 0 0 2 2 0 0 2 0 [25 256 {] 0 0 2 130 ");
}

TEST_F(CInterface, TunesFromFortran) {
  EXPECT_EQ(output_from({"gfortran", "-std=f2008"}, "main.f90", R"fortran(program main
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    integer(c_int) function launchtune_spec_load(path, spec) bind(c)
      import; character(kind=c_char) :: path(*); type(c_ptr) :: spec
    end function
    integer(c_int) function launchtune_options_create(options) bind(c)
      import; type(c_ptr) :: options
    end function
    integer(c_int) function launchtune_options_set(options, name, text) bind(c)
      import; type(c_ptr), value :: options; character(kind=c_char) :: name(*), text(*)
    end function
    integer(c_int) function launchtune_tune(spec, options, found) bind(c)
      import; type(c_ptr), value :: spec, options; type(c_ptr) :: found
    end function
    integer(c_int) function launchtune_result_best(found, place, shape, time_us) bind(c)
      import; type(c_ptr), value :: found, shape; integer(c_size_t), value :: place; real(c_double) :: time_us
    end function
  end interface
  type(c_ptr) :: spec, options, found
  real(c_double) :: time_us
  if (launchtune_spec_load("spec.toml" // c_null_char, spec) /= 0) error stop 1
  if (launchtune_options_create(options) /= 0) error stop 2
  if (launchtune_options_set(options, "replay" // c_null_char, "recorded.trials.jsonl" // c_null_char) /= 0) error stop 3
  if (launchtune_tune(spec, options, found) /= 0) error stop 4
  if (launchtune_result_best(found, 0_c_size_t, c_null_ptr, time_us) /= 0) error stop 5
  print "(f0.1)", time_us
end program
)fortran"),
            "25.0\n");
}

}  // namespace
}  // namespace lt::testing
