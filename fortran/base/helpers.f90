!> Threads that help the caller with a task, if they get a core in time.
!>
!> OpenMP waits for every thread of a team to arrive, which takes milliseconds when a core is busy.
!> Here the caller starts at once, and waits only for helpers that have joined in. If even that
!> costs more than they save, it works alone for a while. OpenMP supplies just the atomics.
module helpers
    use, intrinsic :: iso_c_binding, only: c_funloc, c_intptr_t, c_null_ptr, c_ptr
    use kinds, only: int64
    use pacing, only: now
    use posix, only: pthread_create, pthread_join, sched_yield, sem_init, sem_post, sem_wait, &
        semaphore
    use tuning, only: caller_spin, helper_spin, longest_rest, most_credit, most_debt, rest_per_debt
    implicit none (type, external)
    private
    public :: run_with_help, is_resting, end_helpers, forget_helpers, fetch_add

    integer, parameter :: most_helpers = 255
    integer(int64), parameter :: closed = 2_int64**40  !< Added to `entered`, to turn helpers away

    !> Work that any number of threads can share, and that one alone can finish.
    type, abstract, public :: task
    contains
        procedure(take_part), deferred :: take_part
    end type task

    abstract interface
        !> Returns the number of equal pieces that this thread did.
        integer(int64) function take_part(self, thread)
            import :: int64, task
            implicit none (type, external)
            class(task), intent(inout) :: self
            integer, intent(in) :: thread  !< 1 for the caller
        end function take_part
    end interface

    type :: helper_pool
        ! Changed through fetch_add
        integer(int64) :: callers = 0  !< Only the first of several gets help
        integer(int64) :: offers = 0, entered = closed, left = 0, asleep = 0, pieces = 0
        ! Written by that caller, between tasks
        class(task), pointer :: work => null()
        integer :: threads = 0, started = 0
        logical :: ending = .false.
        integer(int64) :: credit = 0, rest_until = 0  !< Nanoseconds
        integer(c_intptr_t) :: ids(most_helpers) = 0
        type(semaphore) :: wake = semaphore(0), done = semaphore(0)
    end type helper_pool

    type(helper_pool), volatile :: pool
    !> For benchmarks: nanoseconds that callers have spent in shared tasks, and waiting in them.
    integer(int64), public, protected :: shared_time = 0, waiting_time = 0

contains

    subroutine run_with_help(work, threads)
        class(task), intent(inout), target :: work
        integer, intent(in) :: threads

        integer(int64) :: began, offered, finished, ended, own

        if (fetch_add(pool%callers, 1_int64) > 0) then
            own = work%take_part(1)
        else
            began = now()
            call offer(work, threads)
            offered = now()
            own = work%take_part(1)
            finished = now()
            call close_offer()
            ended = now()
            ! What the helpers' pieces would have taken the caller, less what the help has cost.
            pool%credit = min(most_credit, pool%credit - (ended - finished) - (offered - began) &
                + merge((finished - offered) * pool%pieces / max(own, 1_int64), ended - began, &
                own > 0))
            if (pool%credit < -most_debt) then
                pool%rest_until = ended + min(-rest_per_debt * pool%credit, longest_rest)
                pool%credit = 0
            end if
            shared_time = shared_time + (ended - began)
            waiting_time = waiting_time + (ended - finished)
        end if
        call add(pool%callers, -1_int64)
    end subroutine run_with_help

    logical function is_resting()
        is_resting = now() < pool%rest_until
    end function is_resting

    subroutine offer(work, threads)
        class(task), intent(inout), target :: work
        integer, intent(in) :: threads

        integer :: sleeper, status

        pool%work => work
        pool%threads = threads
        pool%pieces = 0
        pool%left = 0
        !$omp atomic write seq_cst
        pool%entered = 0
        call add(pool%offers, 1_int64)
        do sleeper = 1, int(pool%asleep) - max(0, pool%started - (threads - 1))
            call add(pool%asleep, -1_int64)
            status = sem_post(pool%wake)
        end do
        if (pool%started == 0) then
            if (ior(sem_init(pool%wake, 0, 0), sem_init(pool%done, 0, 0)) /= 0) return
        end if
        do while (pool%started < min(threads - 1, most_helpers))
            ! If the system has no more threads to give, the work is done with fewer.
            status = pthread_create(pool%ids(pool%started + 1), c_null_ptr, c_funloc(help), &
                c_null_ptr)
            if (status /= 0) exit
            pool%started = pool%started + 1
        end do
    end subroutine offer

    !> Lets no more helpers in, and waits for those inside. Sleeping frees a core for them.
    subroutine close_offer()
        integer(int64) :: joined, patience

        joined = fetch_add(pool%entered, closed)
        patience = now() + caller_spin
        do while (pool%left < joined)
            if (now() > patience) exit
        end do
        if (fetch_add(pool%left, -joined) == joined) return
        do while (sem_wait(pool%done) /= 0)  ! A signal interrupted it
        end do
    end subroutine close_offer

    !> A helper's whole life. Between tasks it yields, so that it loses its core there if anywhere.
    type(c_ptr) function help(argument) bind(c, name="")
        type(c_ptr), value :: argument

        integer(int64) :: seen, seat, patience
        integer :: status

        help = argument
        do while (.not. pool%ending)
            seen = pool%offers
            seat = fetch_add(pool%entered, 1_int64) + 2
            if (seat < closed) then
                if (seat <= pool%threads) call add(pool%pieces, pool%work%take_part(int(seat)))
                if (fetch_add(pool%left, 1_int64) == -1) status = sem_post(pool%done)
            end if
            patience = now() + merge(0_int64, helper_spin, seat < closed .and. seat > pool%threads)
            do while (pool%offers == seen)
                status = sched_yield()
                if (now() < patience) cycle
                call add(pool%asleep, 1_int64)
                do while (sem_wait(pool%wake) /= 0)
                end do
                exit
            end do
        end do
    end function help

    !> Before a fork, which copies no threads. Helpers that another caller is using stay.
    subroutine end_helpers()
        integer :: helper, status

        if (fetch_add(pool%callers, 1_int64) == 0) then
            pool%ending = .true.
            do helper = 1, pool%started
                status = sem_post(pool%wake)
            end do
            do helper = 1, pool%started
                status = pthread_join(pool%ids(helper), c_null_ptr)
            end do
            pool%started = 0
            pool%asleep = 0
            pool%ending = .false.
        end if
        call add(pool%callers, -1_int64)
    end subroutine end_helpers

    !> After a fork, in the child.
    subroutine forget_helpers()
        pool = helper_pool()
    end subroutine forget_helpers

    !> Adds to a shared count, and returns what it was.
    integer(int64) function fetch_add(count, amount) result(before)
        integer(int64), intent(inout), volatile :: count
        integer(int64), intent(in) :: amount

        !$omp atomic capture seq_cst
        before = count
        count = count + amount
        !$omp end atomic
    end function fetch_add

    subroutine add(count, amount)
        integer(int64), intent(inout), volatile :: count
        integer(int64), intent(in) :: amount

        !$omp atomic update seq_cst
        count = count + amount
    end subroutine add
end module helpers
