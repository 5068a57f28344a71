// Enough of the interface of Matmul to check the types of emitted text.
#pragma once
#include "kernel_operator.h"

enum class CubeFormat { ND };
enum class LayoutMode { NONE, NORMAL, BSNGD };
enum class BatchMode {};
enum class IterateOrder {};
enum class ScheduleType {};
enum class BatchOutMode {};
struct MatmulConfig {
  int first[24];
  BatchMode batches;
  int second[12];
  IterateOrder order;
  ScheduleType schedule;
  int third[10];
  BatchOutMode results;
};
struct TCubeTiling {
  int usedCoreNum, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK, depthA1, depthB1, stepM, stepN;
  int isBias, transLength, iterateOrder, shareMode, shareL1Size, shareL0CSize, shareUbSize, batchM, batchN, BatchNum;
  int singleBatchM, singleBatchN, stepKa, stepKb, depthAL1CacheUB, depthBL1CacheUB, dbL0A, dbL0B, dbL0C;
  int ALayoutInfoB, ALayoutInfoS, ALayoutInfoN, ALayoutInfoG, ALayoutInfoD;
  int BLayoutInfoB, BLayoutInfoS, BLayoutInfoN, BLayoutInfoG, BLayoutInfoD;
  int CLayoutInfoB, CLayoutInfoS1, CLayoutInfoN, CLayoutInfoG, CLayoutInfoS2;
};

namespace AscendC {
template <TPosition, CubeFormat, class E, bool, LayoutMode> struct MatmulType { using T = E; };

template <class A, class B, class C, class Bias, const MatmulConfig&> struct Matmul {
  using Out = typename C::T;
  void Init(const TCubeTiling*), SetOrgShape(int, int, int, int, int), SetTail(int, int, int), End();
  void SetTensorA(G<typename A::T>, bool), SetTensorB(G<typename B::T>, bool), SetTensorB(typename B::T);
  void SetBias(G<typename Bias::T>), SetQuantVector(G<u64>);
  template <class T> void SetWorkspace(const T*, int);
  template <bool> bool Iterate(bool);
  template <bool> void GetTensorC(G<Out>, u8, bool);
  template <bool> void GetTensorC(L<Out>, u8, bool);
  template <bool> void IterateAll(G<Out>, u8, bool = false, bool = false);
  template <bool, bool> void IterateBatch(G<Out>, u32, u32, bool, u32, u32, u32, bool, u8);
  template <bool, bool> void IterateNBatch(u32, u32, u32, bool, u32, u32);
  template <bool> GlobalTensor<Out> GetBatchTensorC(u32, u32);
};

template <class M> void REGIST_MATMUL_OBJ(TPipe*, uint8_t*, M&, const TCubeTiling* = nullptr);
}  // namespace AscendC
