// Writes all that decides how a call runs into one string of bytes. firtune/torch/_shortcuts.py says what
// that is.

#include <array>
#include <cstdint>
#include <cstring>

#include "python.hpp"

namespace ft::python {
namespace {

// The items of KeyRules, in _shortcuts.py.
enum Rule {
  kStateVetoes,
  kStateFacts,
  kTensorVetoes,
  kAddress,
  kTensorTypes,
  kBody,
  kNeedsGradient,
  kStableAbi
};

// PyTorch's functions of these names, after aoti_torch_. Those that take a tensor give 0 for success.
struct StableAbi {
  template <class Value>
  using Get = std::int32_t (*)(void* tensor, Value* value);

  std::int32_t (*layout_strided)();
  Get<std::int32_t> get_layout, get_dtype, get_device_type, get_device_index;
  Get<std::int64_t> get_dim;
  Get<std::int64_t*> get_sizes, get_strides;
};

// Each function says whether it could write its part. Unequal values never give the same bytes.
class Key {
 public:
  explicit Key(PyObject* rules) : rules_{rules} {}

  bool add_state() {
    return all_of(rule(kStateVetoes), [](PyObject* veto) { return is_false(call(veto)); }) &&
           all_of(rule(kStateFacts), [&](PyObject* fact) {
             const Owned value = call(fact);
             return value && add(value.get());
           });
  }

  bool add_inputs(PyObject* inputs) {
    return all_of(inputs, [&](PyObject* x) { return x == kNone ? put('n') : add_tensor(x); }) && put(')');
  }

  // It takes no tensor, since what counts of one that stands for a number is its value.
  // NOLINTBEGIN(misc-no-recursion): each level writes, so the key's length limits the depth
  bool add(PyObject* value) {
    if (value == kNone || value == kTrue || value == kFalse)
      return put(value == kNone ? 'n' : value == kTrue ? 't' : 'f');
    PyObject* const type = type_of(value);
    if (type == &PyLong_Type) {
      int overflow = 0;
      return put('i') && put(PyLong_AsLongLongAndOverflow(value, &overflow)) && overflow == 0;
    }
    if (type == &PyFloat_Type) return put('r') && put(PyFloat_AsDouble(value));
    if (type == &PyUnicode_Type) return add_text(value);
    if (type == &PyList_Type) {
      const Owned items{PyList_AsTuple(value)};
      return items && add_items(type, items.get());
    }
    return PyType_IsSubtype(type, &PyTuple_Type) != 0 && add_items(type, value);
  }

  [[nodiscard]] PyObject* bytes() const { return PyBytes_FromStringAndSize(bytes_.data(), size_); }

 private:
  [[nodiscard]] PyObject* rule(Rule which) const { return PyTuple_GetItem(rules_, which); }

  bool add_items(PyObject* type, PyObject* items) {
    return put('(') && put_identity(type) && all_of(items, [&](PyObject* item) { return add(item); }) &&
           put(')');
  }
  // NOLINTEND(misc-no-recursion)

  static bool is_false(const Owned& value) { return value && PyObject_IsTrue(value.get()) == 0; }

  bool add_tensor(PyObject* x) {
    if (all_of(rule(kTensorTypes), [type = type_of(x)](PyObject* plain) { return type != plain; }))
      return false;
    const auto ask = [&](PyObject* question) {
      return type_of(question) == &PyUnicode_Type ? Owned{PyObject_GetAttr(x, question)} : call(question, x);
    };
    if (!put('T') || !all_of(rule(kTensorVetoes), [&](PyObject* veto) { return is_false(ask(veto)); }))
      return false;
    const Owned body = ask(rule(kBody));
    if (!body || !add_description(PyLong_AsVoidPtr(body.get()))) return false;
    const Owned needs_gradient = ask(rule(kNeedsGradient));
    if (!needs_gradient || !put(needs_gradient.get() == kTrue)) return false;
    if (rule(kAddress) == kNone) return true;
    const Owned address = ask(rule(kAddress));
    const auto number = address ? reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(address.get())) : 0;
    return number != 0 && put(static_cast<char>(number % 16));
  }

  // PyTorch's handle is the address of an at::Tensor, which holds just the pointer to its body.
  bool add_description(void* body) {
    const auto& pytorch = *static_cast<const StableAbi*>(PyLong_AsVoidPtr(rule(kStableAbi)));
    std::int32_t layout = 0;
    std::int64_t rank = 0;
    std::array<std::int32_t, 3> numbers{};
    std::int64_t *sizes = nullptr, *strides = nullptr;
    // The layout comes first, since PyTorch would log an error for the strides of a sparse tensor.
    return pytorch.get_layout(&body, &layout) == 0 && layout == pytorch.layout_strided() &&
           pytorch.get_dtype(&body, &numbers[0]) == 0 && pytorch.get_device_type(&body, &numbers[1]) == 0 &&
           pytorch.get_device_index(&body, &numbers[2]) == 0 && pytorch.get_dim(&body, &rank) == 0 &&
           pytorch.get_sizes(&body, &sizes) == 0 && pytorch.get_strides(&body, &strides) == 0 &&
           put(numbers) && put(static_cast<std::int32_t>(rank)) && put(sizes, rank * 8) &&
           put(strides, rank * 8);
  }

  bool add_text(PyObject* text) {
    const Owned encoded{PyUnicode_AsUTF8String(text)};
    char* start = nullptr;
    std::ptrdiff_t length = 0;
    return put('s') && encoded && PyBytes_AsStringAndSize(encoded.get(), &start, &length) == 0 &&
           put(length) && put(start, length);
  }

  bool put_identity(PyObject* object) { return put(reinterpret_cast<std::uintptr_t>(object)); }

  template <class T>
  bool put(T value) {
    return put(&value, sizeof value);
  }

  bool put(const void* start, std::ptrdiff_t length) {
    if (length > std::ssize(bytes_) - size_) return false;
    std::memcpy(bytes_.data() + size_, start, length);
    size_ += length;
    return true;
  }

  PyObject* rules_;
  std::array<char, 4096> bytes_;
  std::ptrdiff_t size_ = 0;
};

PyObject* key_of(PyObject* rules, PyObject* arguments) {
  Key key{rules};
  bool whole = key.add_state();
  for (std::ptrdiff_t i = 0, count = PyTuple_Size(arguments); whole && i < count; ++i) {
    PyObject* const one = PyTuple_GetItem(arguments, i);
    whole = i == 0 ? type_of(one) == &PyTuple_Type && key.add_inputs(one) : key.add(one);
  }
  if (whole) return key.bytes();
  if (!recover()) return nullptr;
  Py_IncRef(kNone);
  return kNone;
}

}  // namespace
}  // namespace ft::python

// Gives a Python function of a tuple of tensors and any other arguments, which returns their key or None.
extern "C" [[gnu::visibility("default")]] PyObject* firtune_key_function(PyObject* rules) {
  static PyMethodDef method{"key_of", ft::python::key_of, ft::python::kTakesTuple, nullptr};
  return PyCFunction_NewEx(&method, rules, nullptr);
}
