// Goes after the user's code. The compiler spells the facts about a type as template arguments of `lt_tag`, and the
// host reads them from that variable's symbol. It includes nothing, and every name has a prefix that no macro will
// take.
// Numbers are enumerators, since NVRTC would put a constexpr variable into the cubin.

#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
#define LT_PROBE_OFFSET(address) (int)(unsigned long)address
#else
#define LT_PROBE_OFFSET(address) __INTADDR__(address)
#endif

namespace launchtune_probe {

// The compiler names an unnamed namespace after a definition such as this. With none, NVRTC before 12.9 takes the time
// and the process's id, and equal sources give other symbols. Nothing calls it, so it leaves no code.
__device__ void lt_anchor() {}

template <class... LtItems>
struct LtList {};

template <class LtReport>
__device__ char lt_tag;

template <class LtType, bool = __is_enum(LtType)>
struct LtPlain {
  using lt_type = LtType;
};
template <class LtType>
struct LtPlain<LtType, true> {
  using lt_type = __underlying_type(LtType);
};

// What an array holds.
template <class LtType>
struct LtItem {
  using lt_type = LtType;
};
template <class LtType, decltype(sizeof(0)) lt_count>
struct LtItem<LtType[lt_count]> : LtItem<LtType> {};

// What a pointer points to, else the type itself.
template <class LtType>
struct LtTarget {
  using lt_type = typename LtItem<LtType>::lt_type;
  enum { lt_is_pointer = 0 };
};
template <class LtType>
struct LtTarget<LtType*> {
  using lt_type = typename LtItem<LtType>::lt_type;
  enum { lt_is_pointer = 1 };
};
template <class LtType>
struct LtTarget<LtType* const> : LtTarget<LtType*> {};
template <class LtType>
struct LtTarget<LtType* __restrict__> : LtTarget<LtType*> {};
template <class LtType>
struct LtTarget<LtType* const __restrict__> : LtTarget<LtType*> {};

// 0 for void, for an incomplete type and for an empty struct.
template <class LtType, class = void>
struct LtSize {
  enum { lt_bytes = 0 };
};
template <class LtType>
struct LtSize<LtType, decltype(void(sizeof(LtType)))> {
  enum { lt_bytes = __is_empty(LtType) ? 0 : sizeof(LtType) };
};

template <class LtType, class LtElement, int lt_bytes, int lt_alignment, int lt_offset, int lt_is_pointer,
          int lt_element_bytes>
struct LtFacts {
  using lt_type = LtType;
};

struct LtMissing {
  using lt_type = void;
};

template <class LtType, int lt_offset = 0, class LtElement = typename LtTarget<LtType>::lt_type>
using LtFactsOf = LtFacts<LtType, typename LtPlain<LtElement>::lt_type, sizeof(LtType), alignof(LtType), lt_offset,
                          LtTarget<LtType>::lt_is_pointer, LtSize<LtElement>::lt_bytes>;

template <class LtReference>
struct LtReferred;
template <class LtType>
struct LtReferred<LtType&> {
  using lt_type = LtType;
};

template <class LtKernel>
struct LtParameters;
template <class... LtTypes>
struct LtParameters<void (*)(LtTypes...)> {
  using lt_type = LtList<LtFactsOf<LtTypes>...>;
};
#ifdef __cpp_noexcept_function_type
template <class... LtTypes>
struct LtParameters<void (*)(LtTypes...) noexcept> : LtParameters<void (*)(LtTypes...)> {};
#endif

template <int lt_index, class LtItems>
struct LtNth : LtMissing {};
template <int lt_index, class LtFirst, class... LtRest>
struct LtNth<lt_index, LtList<LtFirst, LtRest...>> : LtNth<lt_index - 1, LtList<LtRest...>> {};
template <class LtFirst, class... LtRest>
struct LtNth<0, LtList<LtFirst, LtRest...>> : LtFirst {};

}  // namespace launchtune_probe
