#pragma once
#include "kernel_operator.h"

namespace AscendC {
template <class T> struct TensorDesc {
  void SetShapeAddr(u64*);
  u64 GetDim(), GetIndex(), GetShape(u32);
  T* GetDataPtr();
  GlobalTensor<T> GetDataObj();
};

struct ListTensorDesc {
  ListTensorDesc(void* = nullptr, u32 = 0, u32 = 0);
  void Init(void*, u32 = 0, u32 = 0);
  u32 GetSize();
  template <class T> T* GetDataPtr(u32);
  template <class T> void GetDesc(TensorDesc<T>&, u32);
};
}  // namespace AscendC
