!> Shares a loop among threads, chunk by chunk. No result depends on who takes which chunk.
module loops
    use kinds, only: int64
    use omp_lib, only: omp_get_thread_num
    use pacing, only: next_pause, now, timer
    use tuning, only: chunk_multiple, chunk_terms, chunks_per_thread, largest_chunk, &
        row_cost_in_centers
    implicit none (type, external)
    private
    public :: chunk_size, run_loop, resume_loop, pass_over

    !> Extend this with what the body needs.
    type, abstract, public :: loop
        logical :: cancelled = .false.  !< A body may set this, to drop the chunks not yet begun
    contains
        procedure(loop_body), deferred :: body
    end type loop

    abstract interface
        subroutine loop_body(self, first, last, thread)
            import :: int64, loop
            implicit none (type, external)
            class(loop), intent(inout) :: self
            integer(int64), intent(in) :: first, last
            integer, intent(in) :: thread  !< From 1, for choosing scratch
        end subroutine loop_body
    end interface

contains

    !> Rows in a chunk: a few milliseconds of work at most, and several chunks for each thread.
    pure integer function chunk_size(rows, columns, centers, threads)
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, threads

        integer(int64) :: fitting

        fitting = min(chunk_terms / (int(columns, int64) * (centers + row_cost_in_centers)), &
            int(largest_chunk, int64))
        if (threads > 1) then
            fitting = min(fitting, max(rows / (chunks_per_thread * threads), 2_int64 &
                * chunk_multiple))
        end if
        chunk_size = chunk_multiple * int(max(1_int64, fitting / chunk_multiple))
    end function chunk_size

    !> Runs the whole of a short loop.
    subroutine run_loop(work, first, last, chunk, threads)
        class(loop), intent(inout) :: work
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: chunk, threads

        integer(int64) :: cursor

        cursor = first - 1
        call share_chunks(work, cursor, last, chunk, threads, huge(cursor))
    end subroutine run_loop

    !> Goes on after the cursor until a pause is due, and says whether the loop is complete.
    logical function resume_loop(work, cursor, last, chunk, threads, clock) result(complete)
        class(loop), intent(inout) :: work
        integer(int64), intent(inout) :: cursor
        integer(int64), intent(in) :: last
        integer, intent(in) :: chunk, threads
        type(timer), intent(in) :: clock

        call share_chunks(work, cursor, min(last, cursor + int(chunk, int64) * clock%steps), &
            chunk, threads, clock%deadline)
        complete = cursor >= last
    end function resume_loop

    !> The same, as the whole of a call that compares rows with so many centres.
    subroutine pass_over(work, cursor, rows, columns, centers, threads)
        class(loop), intent(inout) :: work
        integer(int64), intent(inout) :: cursor
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, threads

        if (resume_loop(work, cursor, rows, chunk_size(rows, columns, centers, threads), threads, &
            next_pause())) cursor = rows
    end subroutine pass_over

    subroutine share_chunks(work, cursor, last, chunk, threads, deadline)
        class(loop), intent(inout) :: work
        integer(int64), intent(inout) :: cursor
        integer(int64), intent(in) :: last, deadline
        integer, intent(in) :: chunk, threads

        if (threads == 1 .or. last - cursor <= chunk) then
            call take_chunks(1)
        else
            !$omp parallel num_threads(threads)
            call take_chunks(omp_get_thread_num() + 1)
            !$omp end parallel
        end if
        cursor = min(cursor, last)
    contains
        subroutine take_chunks(thread)
            integer, intent(in) :: thread

            integer(int64) :: before

            do
                !$omp atomic capture
                before = cursor
                cursor = cursor + chunk
                !$omp end atomic
                if (before >= last) return
                call work%body(before + 1, min(before + chunk, last), thread)
                if (before + chunk >= last .or. work%cancelled) return
                if (deadline == huge(deadline)) cycle
                if (now() > deadline) return
            end do
        end subroutine take_chunks
    end subroutine share_chunks
end module loops
