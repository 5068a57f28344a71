// Enough of Ascend C's interface to check the types of emitted text. Only global tensors and core ids have bodies.
#pragma once
#include <cstdint>
#include <cstdio>

#define __global__
#define __aicore__
#define __gm__
#define ASCEND_IS_AIC (true)
#define ASCEND_IS_AIV (true)
#define KERNEL_TASK_TYPE_DEFAULT(type) static_cast<void>(type)

enum { KERNEL_TYPE_AIC_ONLY, KERNEL_TYPE_MIX_AIC_1_2 };
struct half { half(float); explicit operator float() const; };
struct SoftMaxTiling {};
enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };

namespace AscendC {
using std::printf;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

enum class TPosition { GM, VECIN, VECOUT, VECCALC };
enum class HardEvent { MTE2_V, V_MTE3 };
enum class MaskMode { NORMAL, COUNTER };
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_ODD };
enum class CMPMODE { LT, EQ };
enum class SELMODE { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_ONLY_VALUE };
enum class TransposeType { TRANSPOSE_NCHW2NHWC };
enum class MemDsbT { ALL };
enum class CacheMode { CACHE_MODE_NORMAL };
enum class CacheRwMode { RW };
enum class CacheLine { SINGLE_CACHE_LINE };
enum class DcciDst { CACHELINE_OUT };
constexpr u64 MASK_PLACEHOLDER = 0;

inline int64_t core = 0, cores = 1;
inline int64_t GetBlockIdx() { return core; }
inline int64_t GetBlockNum() { return cores; }

template <class T> struct GlobalTensor {
  T* start = nullptr;
  void SetGlobalBuffer(T* address, u64 = 0) { start = address; }
  GlobalTensor operator[](u64 k) const { return {start + k}; }
  T* GetPhyAddr(u64 k) const { return start + k; }
  T GetValue(u64 k) const { return start[k]; }
  void SetValue(u64 k, T value) { start[k] = value; }
  u64 GetSize() const;
  template <CacheRwMode> void SetL2CacheHint(CacheMode);
};

template <class T> struct LocalTensor {
  LocalTensor();
  LocalTensor(TPosition, u32, u32);
  LocalTensor operator[](u32) const;
  template <class U> LocalTensor<U> ReinterpretCast() const;
  u64 GetPhyAddr() const;
  T GetValue(u32) const;
  void SetValue(u32, T) const;
  u32 GetSize() const;
  void SetSize(u32);
  int32_t GetUserTag() const;
  void SetUserTag(int32_t);
};
template <class T> using L = const LocalTensor<T>&;
template <class T> using G = const GlobalTensor<T>&;

template <TPosition, TPosition, int> struct TQueBind {
  template <class T> LocalTensor<T> AllocTensor();
  template <class T> LocalTensor<T> DeQue();
  template <class T> void AllocTensor(LocalTensor<T>&);
  template <class T> void DeQue(LocalTensor<T>&);
  template <class T> void EnQue(L<T>);
  template <class T> void FreeTensor(LocalTensor<T>&);
  bool HasIdleBuffer();
};
template <TPosition at, int depth> struct TQue : TQueBind<at, at, depth> {};
template <TPosition> struct TBuf {
  template <class T> LocalTensor<T> Get(u32 = 0);
  template <class T> LocalTensor<T> GetWithOffset(u32, u32);
};
struct TPipe {
  template <TPosition from, TPosition to, int depth> bool InitBuffer(TQueBind<from, to, depth>&, u8, u32);
  template <TPosition at> bool InitBuffer(TBuf<at>&, u32);
  template <HardEvent> int8_t AllocEventID();
  template <HardEvent> void ReleaseEventID(int8_t);
  int8_t FetchEventID(HardEvent);
  void Reset();
};

template <HardEvent> void SetFlag(int32_t);
template <HardEvent> void WaitFlag(int32_t);
template <pipe_t> void PipeBarrier();
template <MemDsbT> void DataSyncBarrier();
template <class T, CacheLine, DcciDst> void DataCacheCleanAndInvalid(G<T>);
template <class T, MaskMode> void SetVectorMask(int32_t);
template <class T, MaskMode> void SetVectorMask(u64, u64);
template <class T> void SetPadValue(T);
template <class T> void SetAtomicAdd();
void SetAtomicNone(), SetMaskCount(), SetMaskNorm(), ResetMask(), Trap();
template <bool = true> void SyncAll();
template <u8, pipe_t> void CrossCoreSetFlag(u16);
template <u8, pipe_t> void CrossCoreWaitFlag(u16);
int64_t GetSubBlockIdx();
void SyncAll(G<int32_t>, L<int32_t>, int32_t);
template <class T> void DumpTensor(L<T>, u32, u32);
template <int> int64_t ScalarGetCountOfValue(u64);
template <int> int64_t ScalarGetSFFValue(u64);
int64_t ScalarCountLeadingZero(u64), CountBitsCntSameAsSignBit(int64_t);
template <class T, class U, RoundMode> U ScalarCast(T);

struct UnaryRepeatParams { UnaryRepeatParams(u16, u16, u8, u8); };
struct BinaryRepeatParams { BinaryRepeatParams(u8, u8, u8, u8, u8, u8); };
struct CopyRepeatParams { CopyRepeatParams(u16, u16, u16, u16); };
struct GatherRepeatParams { GatherRepeatParams(u8, u8); };
struct GatherMaskParams { GatherMaskParams(u8, u16, u16, u8); };
struct BrcbRepeatParams { BrcbRepeatParams(u16, u16); };
struct DataCopyParams { DataCopyParams(u16, u16, u16, u16); };
struct DataCopyExtParams { DataCopyExtParams(u16, u32, u32, u32, u32); };
template <class T> struct DataCopyPadExtParams { DataCopyPadExtParams(bool, u8, u8, T); };
struct TransposeParamsExt { TransposeParamsExt(u16, u16, u16, u16, TransposeType); };
struct TransDataTo5HDParams { TransDataTo5HDParams(bool, bool, u8, u16, u16); };
struct SoftMaxShapeInfo { u32 rows, columns, valid_rows, valid_columns; };

template <class T> void DataCopy(L<T>, G<T>, u32);
template <class T> void DataCopy(G<T>, L<T>, u32);
template <class T> void DataCopy(L<T>, L<T>, DataCopyParams);
template <class T> void DataCopy(G<T>, L<T>, DataCopyParams);
template <class T> void DataCopyPad(L<T>, G<T>, DataCopyExtParams, DataCopyPadExtParams<T>);
template <class T> void DataCopyPad(G<T>, L<T>, DataCopyExtParams);

// An instruction in its three forms: NAME(operands..., count), and NAME(operands..., mask, repeats, strides).
#define ONE_TYPE class T
#define TWO_TYPES class T, class U
#define BLOCK_AND_REPEAT u16, u8
#define FORMS(TYPES, NAME, STRIDES, ...)                                   \
  template <TYPES> void NAME(__VA_ARGS__, int32_t);                        \
  template <TYPES, bool = true> void NAME(__VA_ARGS__, u64, u8, STRIDES);  \
  template <TYPES, bool = true> void NAME(__VA_ARGS__, u64[], u8, STRIDES);
#define UNARY(NAME) FORMS(ONE_TYPE, NAME, UnaryRepeatParams, L<T>, L<T>)
#define BINARY(NAME) FORMS(ONE_TYPE, NAME, BinaryRepeatParams, L<T>, L<T>, L<T>)
#define CONVERTING(NAME) FORMS(TWO_TYPES, NAME, BinaryRepeatParams, L<T>, L<U>, L<U>)
#define SCALAR(NAME) FORMS(ONE_TYPE, NAME, UnaryRepeatParams, L<T>, L<T>, const T&)
UNARY(Abs) UNARY(Exp) UNARY(Ln) UNARY(Sqrt) UNARY(Rsqrt) UNARY(Reciprocal) UNARY(Relu) UNARY(Not)
BINARY(Add) BINARY(Sub) BINARY(Mul) BINARY(Div) BINARY(Max) BINARY(Min) BINARY(And) BINARY(Or) BINARY(AddRelu)
BINARY(SubRelu) BINARY(FusedMulAdd) BINARY(FusedMulAddRelu)
CONVERTING(AddReluCast) CONVERTING(SubReluCast) CONVERTING(MulCast) CONVERTING(MulAddDst)
SCALAR(Adds) SCALAR(Muls) SCALAR(Maxs) SCALAR(Mins) SCALAR(LeakyRelu) SCALAR(ShiftLeft) SCALAR(ShiftRight)
FORMS(TWO_TYPES, Axpy, UnaryRepeatParams, L<T>, L<U>, const U&)
FORMS(TWO_TYPES, Cast, UnaryRepeatParams, L<T>, L<U>, RoundMode)
FORMS(ONE_TYPE, Duplicate, BLOCK_AND_REPEAT, L<T>, const T&)
FORMS(ONE_TYPE, Copy, CopyRepeatParams, L<T>, L<T>)
FORMS(TWO_TYPES, Compare, BinaryRepeatParams, L<U>, L<T>, L<T>, CMPMODE)
FORMS(TWO_TYPES, CompareScalar, UnaryRepeatParams, L<U>, L<T>, T, CMPMODE)
FORMS(TWO_TYPES, Select, BinaryRepeatParams, L<T>, L<U>, L<T>, L<T>, SELMODE)
FORMS(TWO_TYPES, Select, BinaryRepeatParams, L<T>, L<U>, L<T>, T, SELMODE)
FORMS(ONE_TYPE, Gather, u16, L<T>, L<T>, L<u32>, u32)
FORMS(ONE_TYPE, Scatter, u8, L<T>, L<T>, L<u32>, u32)
FORMS(ONE_TYPE, ReduceSum, int32_t, L<T>, L<T>, L<T>)

template <class T> void ReduceMax(L<T>, L<T>, L<T>, int32_t, bool);
#define GROUPS(NAME, ...)                                                                                       \
  template <ReduceType, TWO_TYPES, bool = true> void NAME(L<T>, L<U>, int32_t, int, int, int, __VA_ARGS__);     \
  template <ReduceType, TWO_TYPES, bool = true> void NAME(L<T>, L<U>, const u64[], int, int, int, __VA_ARGS__);
GROUPS(ReduceDataBlock, int) GROUPS(ReducePairElem, int) GROUPS(ReduceRepeat, int, ReduceOrder = {})
template <class T> void Gatherb(L<T>, L<T>, L<u32>, u8, GatherRepeatParams);
template <class T> void Brcb(L<T>, L<T>, u8, BrcbRepeatParams);
template <class T> void Transpose(L<T>, L<T>);
template <class T> void Transpose(L<T>, L<T>, L<u8>, TransposeParamsExt);
template <class T> void TransDataTo5HD(u64 (&)[16], u64 (&)[16], TransDataTo5HDParams);
template <class T> void TransDataTo5HD(L<u64>, L<u64>, TransDataTo5HDParams);
template <class T, class Pattern> void GatherMask(L<T>, L<T>, Pattern, bool, u32, GatherMaskParams, u64&);
template <class T> void Tanh(L<T>, L<T>, L<u8>, u32);
template <class T> void Log(L<T>, L<T>, u32);
template <class T, u8> void Exp(L<T>, L<T>, u32);
template <class T> void Power(L<T>, L<T>, L<T>, u32);
template <class T> void AscendQuant(L<int8_t>, L<T>, L<u8>, float, float, u32);
template <class T> void SoftMax(L<T>, L<T>, L<T>, L<T>, SoftMaxTiling, SoftMaxShapeInfo);
}  // namespace AscendC
