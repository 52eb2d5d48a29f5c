!> Gives every row its nearest centre: a Lloyd step, and the first stage of Hartigan-Wong.
module assignment
    use batches, only: batch, open_batch
    use close_calls, only: decide_close_calls
    use clusterings, only: clustering
    use datasets, only: dataset, weight_of
    use drifts, only: advanced, bank_lower, bank_upper
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, sp
    use pacing, only: claim_own_chunk, largest_chunk
    use rivals, only: nearest_rivals, release_centers, rival_bounds
    use searches, only: search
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

        ! Even a team of one costs a system call, which is as much as a tiny pass.
        if (fit%threads == 1) then
            call take_chunks()
        else
            !$omp parallel num_threads(fit%threads)
            call take_chunks()
            !$omp end parallel
        end if
        complete = fit%cursor >= data%rows
        if (complete) fit%held = wanted
    contains
        subroutine take_chunks()
            type(batch) :: found
            integer(int64) :: first, last, done

            done = 0
            call open_batch(found, fit%scratch)
            do while (claim_own_chunk(fit%cursors, data%rows, fit%chunk, deadline, first, last))
                call assign_chunk(data, fit, wanted, first, last, found)
                done = done + (last - first + 1)
            end do
            !$omp atomic
            fit%cursor = fit%cursor + done
        end subroutine take_chunks
    end function assign_rows

    subroutine assign_chunk(data, fit, wanted, first, last, found)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer, intent(in) :: wanted
        integer(int64), intent(in) :: first, last
        type(batch), intent(inout) :: found

        type(rival_bounds) :: bounds
        integer(int64) :: doubtful(largest_chunk), row
        integer(int32) :: flagged(largest_chunk)
        real(sp) :: leads(largest_chunk)
        integer :: positions(largest_chunk), count, done, moves

        ! To Lloyd, a single bound would say no more than the row's expiry does.
        if (fit%rivals%slots > 1 .or. wanted == 2) bounds = fit%rivals
        if (fit%held == 0) then
            count = int(last - first + 1)
            do row = first, last
                doubtful(row - first + 1) = row
            end do
        else
            call list_woken(fit%wake)
            call drop_unexpired(fit%labels, fit%clock, fit%expiry, fit%wake)
            if (bounds%slots > 0) call drop_bounded(fit%labels, fit%upper, fit%motion%travel, &
                fit%clock, fit%expiry, fit%wake)
        end if

        moves = 0
        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            associate (rows => doubtful(done + 1:done + found%count))
                found%row(:found%count) = rows
                found%weight(:found%count) = 0
                if (fit%held > 0) found%held(:found%count, 1) = fit%labels(rows)
            end associate
            call search(found, data, fit%view, bounds, fit%held, wanted, joining=.false.)
            call decide_close_calls(found, wanted, data, fit%centers, fit%view, bounds)
            call adopt_centers(fit%labels, fit%clock, fit%expiry, fit%wake)
            if (wanted == 2) fit%second(found%row(:found%count)) = found%center(:found%count, 2)
            if (fit%held > 0) call log_moves(fit%mover(first:last), fit%moved_from(first:last))
            if (bounds%slots > 0) call bank_bounds(fit%motion%travel, fit%upper)
        end do
        fit%moves_in_chunk((first - 1) / fit%chunk + 1) = moves
    contains
        !> Three tests, each tighter and dearer than the last, whittle down the doubtful rows.
        subroutine list_woken(wake)
            real(sp), intent(in) :: wake(data%rows)

            flagged(:last - first + 1) = flag(wake(first:last) <= fit%fastest_clock)
            call list_flagged(int(last - first + 1), flagged, positions, count)
            doubtful(:count) = first - 1 + positions(:count)
        end subroutine list_woken

        subroutine drop_unexpired(labels, clock, expiry, wake)
            integer, intent(in) :: labels(data%rows)
            real(sp), intent(in) :: clock(fit%clusters), expiry(data%rows)
            real(sp), intent(inout) :: wake(data%rows)

            integer :: entry

            do entry = 1, count
                leads(entry) = expiry(doubtful(entry)) - clock(labels(doubtful(entry)))
            end do
            call drop_leading(wake)
        end subroutine drop_unexpired

        subroutine drop_bounded(labels, upper, travel, clock, expiry, wake)
            integer, intent(in) :: labels(data%rows)
            real(sp), intent(in) :: upper(data%rows), travel(fit%clusters), clock(fit%clusters)
            real(sp), intent(inout) :: expiry(data%rows), wake(data%rows)

            real(sp), parameter :: no_weights(largest_chunk) = 0
            real(sp) :: times(largest_chunk)
            integer :: entry

            call nearest_rivals(bounds, count, doubtful, leads, no_weights)
            do entry = 1, count
                row = doubtful(entry)
                leads(entry) = leads(entry) - (upper(row) + travel(labels(row)))
                times(entry) = clock(labels(row))
            end do
            expiry(doubtful(:count)) = bank_lower(leads(:count), times(:count))
            call drop_leading(wake)
        end subroutine drop_bounded

        !> Keeps the doubtful rows that have no lead, and sets the others to sleep through theirs.
        subroutine drop_leading(wake)
            real(sp), intent(inout) :: wake(data%rows)

            integer :: entry, listed

            listed = count
            wake(doubtful(:listed)) = bank_lower(leads(:listed), fit%fastest_clock)
            flagged(:listed) = flag(leads(:listed) <= 0)
            call list_flagged(listed, flagged, positions, count)
            do entry = 1, count
                doubtful(entry) = doubtful(positions(entry))
            end do
        end subroutine drop_leading

        subroutine adopt_centers(labels, clock, expiry, wake)
            integer, intent(inout) :: labels(data%rows)
            real(sp), intent(in) :: clock(fit%clusters)
            real(sp), intent(inout) :: expiry(data%rows), wake(data%rows)

            real(sp) :: expiries(size(found%row))
            integer :: member

            do member = 1, found%count
                leads(member) = max(0.0_sp, found%lower(member, 2) - found%upper(member, 1))
                expiries(member) = bank_lower(leads(member), clock(found%center(member, 1)))
                leads(member) = bank_lower(leads(member), fit%fastest_clock)
            end do
            do member = 1, found%count
                labels(found%row(member)) = found%center(member, 1)
                expiry(found%row(member)) = expiries(member)
                wake(found%row(member)) = leads(member)
            end do
        end subroutine adopt_centers

        subroutine log_moves(mover, moved_from)
            integer, intent(inout) :: mover(last - first + 1), moved_from(last - first + 1)

            integer :: entry, movers

            flagged(:found%count) = &
                flag(found%center(:found%count, 1) /= found%held(:found%count, 1))
            call list_flagged(found%count, flagged, positions, movers)
            do entry = 1, movers
                if (weight_of(data, found%row(positions(entry))) == 0) cycle
                moves = moves + 1
                mover(moves) = int(found%row(positions(entry)) - first)
                moved_from(moves) = found%held(positions(entry), 1)
            end do
        end subroutine log_moves

        subroutine bank_bounds(travel, upper)
            real(sp), intent(in) :: travel(fit%clusters)
            real(sp), intent(inout) :: upper(data%rows)

            integer :: member

            ! Hartigan-Wong's first pass searches every row again.
            if (wanted == 2) return
            do member = 1, found%count
                upper(found%row(member)) = bank_upper(found%upper(member, 1), &
                    travel(found%center(member, 1)))
            end do
            call release_centers(bounds, found%count, found%row, found%center(:, 1), &
                found%runner_up)
        end subroutine bank_bounds
    end subroutine assign_chunk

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
        fit%fastest_clock = advanced(fit%fastest_clock, longest + next_longest)
    end subroutine advance_clocks
end module assignment
