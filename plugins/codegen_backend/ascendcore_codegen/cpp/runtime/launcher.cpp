// Runs the programs of a launch on a pool of threads. It is compiled once, and serves every kernel.
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

#include "ascendcore/program.hpp"

// The layouts of these two are repeated in launcher.py.
struct Python {
  void* (*release_lock)();
  void (*acquire_lock)(void*);
  int (*check_signals)();
};

struct Launch {
  void (*kernel)(ac::Program&);
  i64 grid[3];
  i64 first_program, end_program;
  i64 threads;
  i64 scratch_bytes;
  i64 fault_width;
  i64 core;
  i64 argument_count, buffer_count;
  i64 passed;  // how many of the buffers are arguments

  i64 programs() const { return end_program - first_program; }

  // These follow it. A buffer's `stable` says so far only that the kernel does not write through that argument, and
  // `streams` that it does not read through it.
  const ac::Argument* arguments() const { return reinterpret_cast<const ac::Argument*>(this + 1); }
  const ac::Buffer* buffers() const { return reinterpret_cast<const ac::Buffer*>(arguments() + argument_count); }
};

// Given when the call runs one core, for the host's scheduler. Request -1 only asks whether to stop.
using Host = bool (*)(int request, i64 value, const void* address);

namespace {

enum Outcome { finished, faulted, out_of_memory };

constexpr i64 work_between_polls = 1 << 20;
constexpr long nanoseconds_between_signal_checks = 20'000'000;
constexpr i64 max_kept_scratch = 64 << 20;
constexpr i64 least_streamed_bytes = 6 << 20;  // a smaller output is better left in the caches, for its next reader
constexpr i64 max_shares = 256;
constexpr i64 nanoseconds_awake = 500'000;  // a large launch leaves Python's caches cold, so the next is slow to come

template <class T> T read(const T& shared) { return __atomic_load_n(&shared, __ATOMIC_RELAXED); }
template <class T> void write(T& shared, T value) { __atomic_store_n(&shared, value, __ATOMIC_RELAXED); }

i64 now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * i64(1'000'000'000) + time.tv_nsec;
}

// Waking a thread can take as long as a small launch, so one that may soon be needed does not sleep at once. It
// does not yield either: on a busy machine that would cost it a whole time slice.
template <class Condition> void linger_until(Condition holds) {
  for (const i64 end = now() + nanoseconds_awake; !holds() && now() < end;) continue;
}

ac::Lock locks[ac::Lock::count];
ac::SoloLock solo;

// A lock is held for a moment, unless its holder has lost the CPU.
void wait_for_lock(const bool& is_held) {
  for (int spins = 0; read(is_held); ++spins)
    if (spins > 4096) sched_yield();
}

void add_rivals(int count) {
  ac::acquire(solo.is_held, wait_for_lock);
  solo.rivals += count;
  ac::release(solo.is_held);
}

// A copy of the buffers, whose flags take in the arguments that overlap each.
ac::Buffer* with_aliases(const Launch& launch) {
  auto* const buffers = static_cast<ac::Buffer*>(malloc((launch.buffer_count + 1) * sizeof(ac::Buffer)));
  for (i64 k = 0; buffers && k < launch.buffer_count; ++k) {
    ac::Buffer& ours = buffers[k] = launch.buffers()[k];
    ours.stable &= k < launch.passed;
    ours.streams &= k < launch.passed && ours.bytes() >= least_streamed_bytes;
    for (const ac::Buffer* theirs = launch.buffers(); theirs < launch.buffers() + launch.passed; ++theirs)
      if (ours.byte(ours.start) < theirs->byte(theirs->stop) && theirs->byte(theirs->start) < ours.byte(ours.stop))
        ours.stable &= theirs->stable, ours.streams &= theirs->streams;
  }
  return buffers;
}

class Locked {
 public:
  explicit Locked(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  ~Locked() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

// Kept between launches, since fresh pages are slow.
class Scratch {
 public:
  ~Scratch() { free(memory_); }

  char* reserve(i64 bytes) {
    if (bytes > size_) {
      release();
      if (posix_memalign(&memory_, 64, bytes) == 0) size_ = bytes;
      else memory_ = nullptr;
    }
    return static_cast<char*>(memory_);
  }

  void trim() {
    if (size_ > max_kept_scratch) release();
  }

 private:
  void release() { free(memory_), memory_ = nullptr, size_ = 0; }

  void* memory_ = nullptr;
  i64 size_ = 0;
};

thread_local Scratch scratch;

// What the threads of the pool do together.
class Task {
 public:
  virtual void work(i64 thread) = 0;  // thread 0 is the caller
  virtual void check_signals() = 0;
};

class Job;

struct Worker : ac::Program {
  Job* job;
  i64 number;
  bool is_caller;
  i64 polls_since_error = 0;
};

void on_parallel(ac::Program& program, i64 count, i64 threads, ac::Trip trip, const void* body);

class Job : public Task {
 public:
  // `faults` has a row for each site: whether it is an error, the lowest program that reached it or -1, and that
  // one's values.
  Job(const Python& python, const Launch& launch, i64* faults, Host host)
      : launch_(launch), python_(python), faults_(faults), host_(host) {
    const i64 programs = launch.end_program - launch.first_program;
    for (i64 k = 0; k < share_count_; ++k)
      shares_[k] = {launch.first_program + programs * k / share_count_,
                    launch.first_program + programs * (k + 1) / share_count_};
    thread_state_ = python_.release_lock();
  }
  ~Job() { free(buffers_), python_.acquire_lock(thread_state_); }

  int outcome() const { return outcome_; }

  i64 scratch_bytes() const { return launch_.scratch_bytes + 1; }

  // Each thread starts with the same share in every launch, whose data its caches may still hold, and then helps with
  // the others.
  void work(i64 thread) override {
    Worker worker{{}, this, 0, thread == 0};
    worker.arguments = launch_.arguments(), worker.buffers = buffers_, worker.buffer_count = launch_.buffer_count;
    worker.scratch = scratch.reserve(scratch_bytes());
    worker.work_until_poll = work_between_polls;
    worker.on_fault = on_fault, worker.on_poll = on_poll, worker.on_request = on_request;
    worker.locks = locks, worker.solo = launch_.threads == 1 ? &solo : nullptr, worker.wait_for_lock = wait_for_lock;
    worker.core = launch_.core, worker.on_parallel = on_parallel;
    worker.threads = launch_.programs() == 1 ? launch_.threads : 1;
    for (int axis = 0; axis < 3; ++axis) worker.grid[axis] = launch_.grid[axis];
    if (!worker.scratch || !buffers_) write<int>(outcome_, out_of_memory), write(cancelled_, true);
    for (i64 k = 0; k < share_count_; ++k)
      for (i64 first, end; claim(shares_[(thread + k) % share_count_], first, end);) run(worker, first, end);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);  // streamed stores are ordered by nothing weaker
    scratch.trim();
  }

  // Only the thread that called from Python may do this. A handler's exception is left set, for ctypes to raise.
  void check_signals() override {
    if (interrupted_ || now() < next_signal_check_) return;
    python_.acquire_lock(thread_state_);
    interrupted_ = python_.check_signals() != 0;
    thread_state_ = python_.release_lock();
    next_signal_check_ = now() + nanoseconds_between_signal_checks;
    if (interrupted_) write(cancelled_, true);
  }

 private:
  struct alignas(64) Share {
    i64 next, end;
  };

  // Claims shrink toward the end, so that threads finish together.
  bool claim(Share& share, i64& first, i64& end) {
    const i64 count = ac::max<i64>(1, (share.end - read(share.next)) / 8);
    first = __atomic_fetch_add(&share.next, count, __ATOMIC_RELAXED);
    end = ac::min(first + count, share.end);
    return first < ac::min(share.end, read(first_error_)) && !read(cancelled_);
  }

  void run(Worker& worker, i64 first, i64 end) {
    const i64 x = launch_.grid[0], y = launch_.grid[1];
    worker.id[0] = first % x, worker.id[1] = first / x % y, worker.id[2] = first / x / y;
    for (worker.number = first; worker.number < end && worker.number < read(first_error_); ++worker.number) {
      worker.stopped = false, worker.polls_since_error = 0;
      launch_.kernel(worker);
      if (worker.stopped || worker.is_cancelled(launch_.scratch_bytes + 16)) return;
      if (++worker.id[0] == x) worker.id[0] = 0, ++worker.id[1];
      if (worker.id[1] == y) worker.id[1] = 0, ++worker.id[2];
    }
  }

  // Programs before a failed one go on for a while, so that the first fault is the one reported. Not for ever,
  // since they may be waiting for it.
  static bool on_poll(ac::Program& program) {
    constexpr i64 patience = 200;
    Worker& worker = static_cast<Worker&>(program);
    Job& job = *worker.job;
    worker.work_until_poll = work_between_polls;
    if (job.host_) return on_request(program, -1, 0, nullptr);
    if (worker.is_caller) job.check_signals();
    const i64 error = read(job.first_error_);
    if (error != no_error && ++worker.polls_since_error > patience) write(job.cancelled_, true);
    return worker.stopped = error < worker.number || read(job.cancelled_);
  }

  static bool on_request(ac::Program& program, int request, i64 value, const void* address) {
    Worker& worker = static_cast<Worker&>(program);
    return worker.stopped = worker.job->host_(request, value, address);
  }

  static bool on_fault(ac::Program& program, int site, const i64* values, int count) {
    Worker& worker = static_cast<Worker&>(program);
    Job& job = *worker.job;
    i64* const row = job.faults_ + site * job.launch_.fault_width;
    const bool is_error = row[0];
    if (u64(worker.number) < u64(read(row[1]))) {
      Locked locked(job.mutex_);
      if (u64(worker.number) < u64(row[1])) {
        write(row[1], worker.number);
        for (int k = 0; k < count; ++k) row[2 + k] = values[k];
      }
      if (is_error && worker.number < job.first_error_) write(job.first_error_, worker.number);
      if (read(job.outcome_) == finished) write<int>(job.outcome_, faulted);
    }
    return worker.stopped = is_error;
  }

  static constexpr i64 no_error = ac::greatest<i64>;

  const Launch& launch_;
  const Python& python_;
  i64* const faults_;
  const Host host_;
  ac::Buffer* const buffers_ = with_aliases(launch_);
  void* thread_state_;
  i64 next_signal_check_ = now() + nanoseconds_between_signal_checks;
  bool interrupted_ = false, cancelled_ = false;
  int outcome_ = finished;
  i64 first_error_ = no_error;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  const i64 share_count_ = ac::min(launch_.threads, max_shares);
  Share shares_[max_shares];
};

// The trips of a parallel loop in one program. Its own thread has slot 0, and keeps its scratch.
class Trips : public Task {
 public:
  Trips(const Worker& owner, i64 count, i64 threads, ac::Trip trip, const void* body)
      : owner_(owner), count_(count), threads_(threads), trip_(trip), body_(body) {}

  bool has_stopped() const { return stopped_; }

  void work(i64 thread) override {
    const bool is_caller = thread == 0;
    Worker worker = owner_;
    worker.threads = 1, worker.is_caller &= is_caller;
    if (!is_caller && !(worker.scratch = scratch.reserve(worker.job->scratch_bytes()))) return;
    const i64 slot = is_caller ? 0 : __atomic_add_fetch(&helpers_, 1, __ATOMIC_RELAXED);
    for (i64 first, end; claim(first, end);) {
      for (; first < end && !read(stopped_); ++first) {
        trip_(body_, worker, first, slot);
        if (worker.stopped) write(stopped_, true);
      }
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!is_caller) scratch.trim();
  }

  void check_signals() override { owner_.job->check_signals(); }

 private:
  bool claim(i64& first, i64& end) {
    const i64 count = ac::max<i64>(1, (count_ - read(next_)) / (4 * threads_));
    first = __atomic_fetch_add(&next_, count, __ATOMIC_RELAXED);
    end = ac::min(first + count, count_);
    return first < end && !read(stopped_);
  }

  const Worker& owner_;
  const i64 count_, threads_;
  const ac::Trip trip_;
  const void* const body_;
  bool stopped_ = false;
  i64 helpers_ = 0;
  alignas(64) i64 next_ = 0;
};

// The caller always works itself, and waits only for those helpers that woke in time to join.
class Pool {
 public:
  void run(Task& task, i64 helpers) {
    const bool is_shared = helpers > 0 && offer(task, helpers);
    task.work(0);
    if (is_shared) withdraw(task);
  }

 private:
  bool offer(Task& task, i64 helpers) {
    Locked locked(mutex_);
    if (task_) return false;  // another of Python's threads has the pool
    for (pthread_t thread; threads_ < helpers && pthread_create(&thread, nullptr, serve, this) == 0; ++threads_)
      pthread_detach(thread);
    task_ = &task, write(vacancies_, helpers);
    pthread_cond_broadcast(&offered_);
    return true;
  }

  void withdraw(Task& task) {
    linger_until([this] { return read(working_) == 0; });
    Locked locked(mutex_);
    write<i64>(vacancies_, 0);
    while (working_ > 0) {
      timespec deadline;
      clock_gettime(CLOCK_REALTIME, &deadline);
      deadline.tv_nsec += nanoseconds_between_signal_checks;
      deadline.tv_sec += deadline.tv_nsec / 1'000'000'000, deadline.tv_nsec %= 1'000'000'000;
      pthread_cond_timedwait(&left_, &mutex_, &deadline);
      pthread_mutex_unlock(&mutex_);
      task.check_signals();
      pthread_mutex_lock(&mutex_);
    }
    task_ = nullptr;
  }

  static void* serve(void* self) {
    Pool& pool = *static_cast<Pool*>(self);
    Locked locked(pool.mutex_);
    for (const i64 number = ++pool.numbered_;;) {
      while (pool.vacancies_ == 0) pthread_cond_wait(&pool.offered_, &pool.mutex_);
      Task& task = *pool.task_;
      write(pool.vacancies_, pool.vacancies_ - 1), write(pool.working_, pool.working_ + 1);
      pthread_mutex_unlock(&pool.mutex_);
      task.work(number);
      pthread_mutex_lock(&pool.mutex_);
      write(pool.working_, pool.working_ - 1);
      if (pool.working_ == 0) pthread_cond_signal(&pool.left_);
      pthread_mutex_unlock(&pool.mutex_);
      linger_until([&] { return read(pool.vacancies_) > 0; });
      pthread_mutex_lock(&pool.mutex_);
    }
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t offered_ = PTHREAD_COND_INITIALIZER, left_ = PTHREAD_COND_INITIALIZER;
  Task* task_ = nullptr;
  i64 threads_ = 0, numbered_ = 0, vacancies_ = 0, working_ = 0;
};

Pool pool;
// A forked child has none of the threads, so nobody holds a lock there.
const int forgets_threads = pthread_atfork(nullptr, nullptr, [] {
  pool = Pool();
  for (ac::Lock& lock : locks) lock.is_held = false;
  solo = {};
});

void on_parallel(ac::Program& program, i64 count, i64 threads, ac::Trip trip, const void* body) {
  Trips trips(static_cast<Worker&>(program), count, threads, trip, body);
  pool.run(trips, threads - 1);
  program.stopped = trips.has_stopped() || program.on_poll(program);
}

}  // namespace

// Call it with Python's lock held.
extern "C" int ascendcore_launch(const Python* python, const Launch* launch, i64* faults, Host host) {
  Job job(*python, *launch, faults, host);
  if (launch->threads > 1) add_rivals(1);
  pool.run(job, ac::min(launch->threads, launch->programs()) - 1);
  if (launch->threads > 1) add_rivals(-1);
  return job.outcome();
}
