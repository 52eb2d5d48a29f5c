!> Shares a loop among threads, chunk by chunk. No result depends on who takes which chunk.
module loops
    use helpers, only: fetch_add, is_resting, run_with_help, task
    use kinds, only: int64
    use pacing, only: next_pause, now, timer
    use tuning, only: chunk_multiple, chunk_terms, chunks_per_thread, largest_chunk, &
        row_cost_in_centers
    implicit none (type, external)
    private
    public :: chunk_size, run_loop, resume_loop, pass_over

    type, public :: loop_chunk
        integer(int64) :: first, last
        integer :: thread  !< From 1, for choosing scratch
    end type loop_chunk

    !> Extend this with what the body needs.
    type, abstract, public :: loop
        logical :: cancelled = .false.  !< A body may set this, to drop the chunks not yet begun
    contains
        procedure(loop_body), deferred :: body
    end type loop

    !> Threads write the cursor, so the padding keeps it off the lines that they only read.
    type, extends(task) :: chunk_queue
        class(loop), pointer :: work => null()
        integer(int64) :: chunk, last, deadline, before(8) = 0, cursor, after(8) = 0
    contains
        procedure :: take_part => take_chunks
    end type chunk_queue

    abstract interface
        subroutine loop_body(self, chunk)
            import :: loop, loop_chunk
            implicit none (type, external)
            class(loop), intent(inout) :: self
            type(loop_chunk), intent(in) :: chunk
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
        class(loop), intent(inout), target :: work
        integer(int64), intent(inout) :: cursor
        integer(int64), intent(in) :: last, deadline
        integer, intent(in) :: chunk, threads

        type(chunk_queue) :: queue
        integer(int64) :: chunks

        queue%work => work
        queue%cursor = cursor
        queue%chunk = chunk
        queue%last = last
        queue%deadline = deadline
        chunks = min((last - cursor - 1) / chunk + 1, int(threads, int64))
        if (chunks > 1) chunks = merge(1_int64, chunks, is_resting())
        if (chunks > 1) then
            call run_with_help(queue, int(chunks))
        else
            chunks = queue%take_part(1)
        end if
        cursor = min(queue%cursor, last)
    end subroutine share_chunks

    integer(int64) function take_chunks(self, thread) result(taken)
        class(chunk_queue), intent(inout) :: self
        integer, intent(in) :: thread

        integer(int64) :: before

        taken = 0
        do
            before = fetch_add(self%cursor, self%chunk)
            if (before >= self%last) return
            call self%work%body(loop_chunk(before + 1, min(before + self%chunk, self%last), thread))
            taken = taken + 1
            if (before + self%chunk >= self%last .or. self%work%cancelled) return
            if (self%deadline == huge(before)) cycle
            if (now() > self%deadline) return
        end do
    end function take_chunks
end module loops
