!> Shares a pass over the rows among threads, and pauses it so that Python can see Ctrl-C.
!> No result depends on the chunks, on who takes them, or on where a pass pauses.
module pacing
    use kinds, only: dp, int64
    use omp_lib, only: omp_get_thread_num, omp_get_wtime
    implicit none (type, external)
    private
    public :: next_deadline, is_past, chunk_size, claim_chunk, claim_own_chunk

    real(dp), parameter :: seconds_between_pauses = 0.03_dp
    integer, parameter, public :: largest_chunk = 4096
    integer, parameter, public :: cursor_spacing = 16  !< Keeps each off the others' cache lines

contains

    function next_deadline() result(deadline)
        real(dp) :: deadline

        deadline = omp_get_wtime() + seconds_between_pauses
    end function next_deadline

    logical function is_past(deadline)
        real(dp), intent(in) :: deadline

        is_past = omp_get_wtime() > deadline
    end function is_past

    !> Rows in a chunk: a few milliseconds of work at most, and several chunks for each thread.
    pure function chunk_size(rows, columns, centers, threads) result(chunk)
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, threads
        integer :: chunk

        integer(int64), parameter :: most_terms = 2_int64**27
        integer(int64) :: fitting

        fitting = min(most_terms / (int(columns, int64) * (centers + 16)), &
            int(largest_chunk, int64))
        if (threads > 1) fitting = min(fitting, max(rows / (4 * threads), 64_int64))
        chunk = 32 * int(max(1_int64, fitting / 32))
    end function chunk_size

    !> Takes the rows first..last after the shared cursor, unless none or no time is left.
    !> Every claimed chunk must be finished; the pass is complete once cursor >= rows.
    logical function claim_chunk(cursor, rows, chunk, deadline, first, last) result(claimed)
        integer(int64), intent(inout) :: cursor
        integer(int64), intent(in) :: rows
        integer, intent(in) :: chunk
        real(dp), intent(in) :: deadline
        integer(int64), intent(out) :: first, last

        claimed = .not. is_past(deadline)
        if (.not. claimed) return
        !$omp atomic capture
        cursor = cursor + chunk
        last = cursor
        !$omp end atomic
        first = last - chunk + 1
        last = min(last, rows)
        claimed = first <= last
    end function claim_chunk

    !> Likewise for passes that repeat. Each thread has a share of the rows, which then stays in its
    !> cache, and helps with the others only when that is done. The caller counts the rows.
    logical function claim_own_chunk(cursors, rows, chunk, deadline, first, last) result(claimed)
        integer(int64), intent(inout), contiguous :: cursors(:)  !< One for each share, spaced
        integer(int64), intent(in) :: rows
        integer, intent(in) :: chunk
        real(dp), intent(in) :: deadline
        integer(int64), intent(out) :: first, last

        integer(int64) :: share, before
        integer :: shares, turn, owner

        shares = size(cursors) / cursor_spacing
        share = chunk * ((rows - 1) / (chunk * shares) + 1)
        claimed = .false.
        do turn = 0, shares - 1
            owner = mod(omp_get_thread_num() + turn, shares)
            before = owner * share
            claimed = claim_chunk(cursors(owner * cursor_spacing + 1), min(share, rows - before), &
                chunk, deadline, first, last)
            if (.not. claimed) cycle
            first = before + first
            last = before + last
            return
        end do
    end function claim_own_chunk
end module pacing
