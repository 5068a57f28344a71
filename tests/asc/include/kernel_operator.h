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
struct half { half(float = 0); explicit operator float() const; };
struct SoftMaxTiling {};
struct RmsNormTiling {
  uint32_t bLength, sLength, hLength, originalHLength, mainBshLength, mainBsLength, mainBsLengthAlign, loopRound;
  uint32_t inputTailPos, tailBshLength, tailBsLength;
  float reciprocalOfHLength;
};
enum class QuantMode_t { F322F16, VQF322B8_PRE };
enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };

namespace AscendC {
using std::printf;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

enum class TPosition { GM, A1, A2, B2, C2, CO1, VECIN, VECOUT, VECCALC };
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
  template <TPosition, TPosition, class T> void EnQue(L<T>);
  template <TPosition, TPosition, class T> LocalTensor<T> DeQue();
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
  template <class... Shared, class Pool> bool InitBufPool(Pool&, u32, Shared&...);
  int8_t FetchEventID(HardEvent);
  void Reset();
};
template <TPosition, u32> struct TBufPool : TPipe {};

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
template <class T> void Digamma(L<T>, L<T>, LocalTensor<u8>&, u32);
template <class T, class U> void Axpy(L<T>, L<U>, U, L<u8>, u32);
template <class T, bool> void RmsNorm(L<T>, L<T>, L<T>, L<u8>, T, RmsNormTiling);
template <class T> void BilinearInterpolation(L<T>, L<T>, L<u32>, L<T>, u64, u8, bool, u16, u16, u8, L<u8>);

struct VdeqInfo { VdeqInfo(const float[], const int16_t[], const bool[]); };
void SetDeqScale(half), SetDeqScale(float, int16_t, bool), SetDeqScale(L<u64>, VdeqInfo);
template <TWO_TYPES, bool, bool> void CastDeq(L<T>, L<U>, u32);
template <TWO_TYPES, bool, bool, bool> void CastDeq(L<T>, L<U>, int32_t, u8, UnaryRepeatParams);
CONVERTING(AddDeqRelu)
template <class T> void Compare(L<T>, L<T>, CMPMODE, u64, BinaryRepeatParams);
template <class T> void GetCmpMask(L<T>);
template <class T> void SetCmpMask(L<T>);
template <class T, SELMODE> void Select(L<T>, L<T>, L<T>, u8, BinaryRepeatParams);
template <TWO_TYPES> void Select(L<T>, L<U>, L<T>, u8, BinaryRepeatParams);

template <class T> struct MrgSortSrcList { MrgSortSrcList(L<T>, L<T>, L<T>, L<T>); };
struct MrgSort4Info { MrgSort4Info(const u16[], bool, u16, u16); };
template <class T> void Sort32(L<T>, L<T>, L<u32>, int32_t);
template <class T, bool> void Sort(L<T>, L<T>, L<u32>, LocalTensor<T>&, int32_t);
template <class T> void MrgSort(L<T>, MrgSortSrcList<T>, MrgSort4Info);
template <class T> void Extract(L<T>, L<u32>, L<T>, int32_t);
void GetMrgSortResult(u16&, u16&, u16&, u16&);

template <bool> void IBSet(G<int32_t>, L<int32_t>, int32_t, int32_t);
template <bool> void IBWait(G<int32_t>, L<int32_t>, int32_t, int32_t);
void WaitPreBlock(GlobalTensor<int32_t>&, LocalTensor<int32_t>&);
void NotifyNextBlock(GlobalTensor<int32_t>&, LocalTensor<int32_t>&);
void SetSysWorkspace(u8*), DataCachePreload(G<u64>, int64_t), InitSocState(), SetHF32Mode(bool);
int64_t GetICachePreloadStatus();

struct SliceInfo { SliceInfo(u32, u32, u32, u32, u32); };
struct Nd2NzParams { Nd2NzParams(u16, u16, u16, u16, u16, u16, u16, u16); };
struct Nz2NdParamsFull { Nz2NdParamsFull(u16, u16, u16, u16, u16, u16, u16); };
struct LoadData2DParams { LoadData2DParams(u16, u8, u16, u8, u16, bool, u8); };
struct LoadData2dTransposeParams { LoadData2dTransposeParams(u16, u8, u16, u16, u16, u8); };
struct LoadDataRepeatParam { LoadDataRepeatParam(u16, u8, u8); };
template <class T> struct LoadData3DParamsV2 {
  u8 padList[4], strideW, strideH, filterW, filterH, dilationFilterW, dilationFilterH;
  u16 l1H, l1W, channelSize, kExtension, mExtension, kStartPt, mStartPt;
  bool enTranspose, filterSizeW, filterSizeH, fMatrixCtrl;
  T padValue;
};
template <class T> struct InitConstValueParams { InitConstValueParams(u16, u16, u16, T); };
struct MmadParams { MmadParams(u16, u16, u16, u8, bool, bool); };
struct FixpipeParamsV220 { FixpipeParamsV220(u16, u16, u16, u32, bool, QuantMode_t, int64_t, u16, u16, u16, u8, bool); };
enum FixpipeConfig { CFG_NZ, CFG_ROW_MAJOR };
template <class T> void DataCopy(L<T>, G<T>, const SliceInfo[], const SliceInfo[], u32);
template <class T> void DataCopy(L<T>, G<T>, Nd2NzParams);
template <class T> void DataCopy(G<T>, L<T>, Nz2NdParamsFull);
void DataCopy(L<float>, L<half>, DataCopyParams), SetLoadDataRepeat(LoadDataRepeatParam);
template <class T> void InitConstValue(L<T>, InitConstValueParams<T>);
template <class T> void LoadData(L<T>, G<T>, LoadData2DParams);
template <class T> void LoadData(L<T>, L<T>, LoadData3DParamsV2<T>);
template <class T> void LoadDataWithTranspose(L<T>, L<T>, LoadData2dTransposeParams);
void LoadDataWithSparse(L<int8_t>, L<int8_t>, L<u8>, LoadData2DParams);
template <TWO_TYPES> void Mmad(L<T>, L<U>, L<U>, MmadParams);
template <TWO_TYPES> void Mmad(L<T>, L<U>, L<U>, L<T>, MmadParams);
void MmadWithSparse(L<int32_t>, L<int8_t>, L<int8_t>, MmadParams);
template <TWO_TYPES, FixpipeConfig> void Fixpipe(G<T>, L<U>, FixpipeParamsV220);
template <TWO_TYPES, FixpipeConfig> void Fixpipe(L<T>, L<U>, L<u64>, FixpipeParamsV220);
}  // namespace AscendC
