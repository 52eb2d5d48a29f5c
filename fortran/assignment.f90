!> Gives every row its nearest centre: a Lloyd step, and the first stage of Hartigan-Wong.
module assignment
    use close_calls, only: decide_exactly, is_clear
    use clusterings, only: clustering
    use datasets, only: dataset, weight_of
    use drifts, only: advanced, bank_lower, bank_upper
    use kinds, only: dp, int64, sp
    use pacing, only: claim_chunk, largest_chunk
    use rivals, only: nearest_rival, release_center
    use searches, only: batch, open_batch, search
    implicit none (type, external)
    private
    public :: assign_rows, advance_clocks

contains

    !> Goes on with the pass, and says whether it is complete.
    logical function assign_rows(data, fit, wanted, deadline) result(complete)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        integer, intent(in) :: wanted  !< 2 for second choices too, in a run's first pass only
        real(dp), intent(in) :: deadline

        type(batch) :: found
        integer(int64) :: first, last

        !$omp parallel num_threads(fit%threads) private(found, first, last)
        call open_batch(found, fit%scratch)
        do while (claim_chunk(fit%cursor, data%rows, fit%chunk, deadline, first, last))
            call assign_chunk(data, fit, wanted, first, last, found)
        end do
        !$omp end parallel
        complete = fit%cursor >= data%rows
        if (complete) fit%held = wanted
    end function assign_rows

    subroutine assign_chunk(data, fit, wanted, first, last, found)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer, intent(in) :: wanted
        integer(int64), intent(in) :: first, last
        type(batch), intent(inout) :: found

        integer :: doubtful(largest_chunk + 1), count, done, offset, member, moves

        if (fit%held == 0) then
            count = int(last - first + 1)
            do offset = 0, count - 1
                doubtful(offset + 1) = offset
            end do
        else
            call list_expired(int(last - first + 1), fit%labels(first:last), &
                fit%expiry(first:last), fit%clock, doubtful, count)
            call drop_safe_rows(fit, first, doubtful, count)
        end if

        moves = 0
        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            do member = 1, found%count
                found%row(member) = first + doubtful(done + member)
                found%weight(member) = 0
                if (fit%held > 0) found%held(member, 1) = fit%labels(found%row(member))
            end do
            call search(found, data, fit%view, fit%rivals, fit%held, wanted, joining=.false.)
            call adopt_centers(data, fit, wanted, found)
            if (fit%held > 0) call log_moves(data, fit, found, first, moves)
        end do
        fit%moves_in_chunk((first - 1) / fit%chunk + 1) = moves
    end subroutine assign_chunk

    !> The cheapest test, and the only one that most rows meet. It has no branch to mispredict.
    pure subroutine list_expired(rows, labels, expiry, clock, offsets, count)
        integer, intent(in) :: rows, labels(0:rows - 1)
        real(sp), intent(in) :: expiry(0:rows - 1)
        real(sp), intent(in), contiguous :: clock(:)
        integer, intent(out) :: offsets(rows + 1), count

        integer :: offset

        count = 0
        !GCC$ unroll 4
        do offset = 0, rows - 1
            offsets(count + 1) = offset
            count = count + merge(1, 0, expiry(offset) <= clock(labels(offset)))
        end do
    end subroutine list_expired

    !> Keeps the listed rows whose bounds leave room for a nearer centre, and renews the others.
    subroutine drop_safe_rows(fit, first, offsets, count)
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: first
        integer, intent(inout) :: offsets(largest_chunk), count

        real(sp) :: lead(largest_chunk)
        integer :: entry, kept

        do entry = 1, count
            associate (row => first + offsets(entry))
                lead(entry) = nearest_rival(fit%rivals, row, 0.0_sp) &
                    - (fit%own_upper(row) + fit%motion%travel(fit%labels(row)))
                fit%expiry(row) = bank_lower(lead(entry), fit%clock(fit%labels(row)))
            end associate
        end do
        kept = 0
        do entry = 1, count
            offsets(kept + 1) = offsets(entry)
            kept = kept + merge(1, 0, lead(entry) <= 0)
        end do
        count = kept
    end subroutine drop_safe_rows

    !> Labels the rows of a searched batch, and banks their bounds.
    subroutine adopt_centers(data, fit, wanted, found)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer, intent(in) :: wanted
        type(batch), intent(inout) :: found

        integer(int64) :: row
        integer :: member, rank, own, second

        do member = 1, found%count
            row = found%row(member)
            if (is_clear(found, member, wanted)) then
                do rank = 1, wanted
                    call release_center(fit%rivals, row, found%center(member, rank), &
                        found%runner_up(member))
                end do
            else
                call decide_exactly(found, member, wanted, data, fit%centers, fit%view, fit%rivals)
                found%lower(member, 2) = 0
            end if
            own = found%center(member, 1)
            fit%labels(row) = own
            fit%own_upper(row) = bank_upper(found%upper(member, 1), fit%motion%travel(own))
            fit%expiry(row) = bank_lower(max(0.0_sp, found%lower(member, 2) &
                - found%upper(member, 1)), fit%clock(own))
            if (wanted == 1) cycle
            second = found%center(member, 2)
            fit%second(row) = second
            fit%second_lower(row) = bank_lower(found%lower(member, 2), fit%motion%travel(second))
            fit%second_upper(row) = bank_upper(found%upper(member, 2), fit%motion%travel(second))
        end do
    end subroutine adopt_centers

    subroutine log_moves(data, fit, found, first, moves)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        type(batch), intent(in) :: found
        integer(int64), intent(in) :: first
        integer, intent(inout) :: moves

        integer :: member

        do member = 1, found%count
            fit%mover(first + moves) = int(found%row(member) - first)
            fit%moved_from(first + moves) = found%held(member, 1)
            moves = moves + merge(1, 0, found%center(member, 1) /= found%held(member, 1)) &
                * merge(1, 0, weight_of(data, found%row(member)) > 0)
        end do
    end subroutine log_moves

    !> A row's lead shrinks at most by its own centre's step and the longest step of another.
    subroutine advance_clocks(fit)
        type(clustering), intent(inout) :: fit

        real(sp) :: longest, next_longest
        integer :: cluster

        associate (steps => fit%motion%stray)
            longest = 0
            next_longest = 0
            do cluster = 1, fit%clusters
                next_longest = max(next_longest, min(longest, steps(cluster)))
                longest = max(longest, steps(cluster))
            end do
            do cluster = 1, fit%clusters
                fit%clock(cluster) = advanced(fit%clock(cluster), &
                    steps(cluster) + merge(next_longest, longest, steps(cluster) == longest))
            end do
        end associate
    end subroutine advance_clocks
end module assignment
