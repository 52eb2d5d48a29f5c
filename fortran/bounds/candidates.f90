!> A row's nearest centres: a screen lists the candidates, and float64 decides.
!>
!> The list must hold every centre that may be among the nearest, and all of them for a row that
!> is not finite.
module candidates
    use batches, only: batch, most_rows
    use bound_checks, only: check_candidates, check_search
    use datasets, only: dataset
    use decisions, only: decide
    use error_bounds, only: at_least, far_away
    use finders, only: center_finder, no_screen
    use flags, only: flag, list_flagged
    use kinds, only: checked, dp, int32, sp
    use lower_bounds, only: bound_on
    use screens, only: place_in, square_in
    use searches, only: search
    implicit none (type, external)
    private
    public :: find_nearest, screen_batch, list_candidates

contains

    !> Finds the one or two nearest centres of each row of a batch. 0 means that none is finite.
    subroutine find_nearest(finder, found, data, centers)
        type(center_finder), intent(inout) :: finder
        type(batch), intent(inout) :: found
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)

        real(dp) :: squares(3)
        integer(int32) :: flagged(most_rows)
        integer :: unclear(most_rows), listed, entry, member, count, nearest(3)

        call screen_batch(finder, found, data)
        if (checked) call check_search(finder, found, data, centers)
        associate (wanted => found%request%wanted, rows => found%count)
            flagged(:rows) = not(iand(flag(found%upper(:rows, 1) < found%lower(:rows, 2)), &
                flag(found%upper(:rows, wanted) < found%lower(:rows, wanted + 1))))
            call list_flagged(rows, flagged, unclear, listed)
            do entry = 1, listed
                member = unclear(entry)
                call list_candidates(finder, found, member, count)
                if (checked) call check_candidates(found, member, count, data, centers)
                nearest(1) = found%candidates(1)
                if (count > 1 .or. finder%centers == 1) then
                    call decide(data, found%row(member), centers, found%candidates(:count), &
                        wanted, nearest, squares)
                end if
                found%center(member, :wanted) = nearest(:wanted)
                ! The ranks may have changed, so only the best one's bound still covers the others.
                found%lower(member, 2) = found%lower(member, 1)
                found%runner_up(member) = found%lower(member, 1)
            end do
        end associate
    end subroutine find_nearest

    !> Does the vector work for a whole batch.
    subroutine screen_batch(finder, found, data)
        type(center_finder), intent(inout) :: finder
        type(batch), intent(inout) :: found
        type(dataset), intent(in) :: data

        if (finder%method == no_screen) then
            found%lower(:found%count, :) = 0
            found%upper(:found%count, :) = far_away
        else
            call search(finder, found, data)
        end if
    end subroutine screen_batch

    !> Lists the centres that may be among the wanted nearest of a row of a screened batch.
    subroutine list_candidates(finder, found, member, count)
        type(center_finder), intent(in) :: finder
        type(batch), intent(inout) :: found
        integer, intent(in) :: member
        integer, intent(out) :: count

        real(sp) :: cutoff, beyond
        integer :: center, last

        last = min(found%request%wanted, 2)
        cutoff = found%upper(member, last)
        associate (screen => finder%screen, key => found%key)
            if (finder%method /= no_screen) then
                ! The first ranks serve, if some later one is surely behind the last wanted.
                beyond = found%lower(member, last + 1)
                do count = found%request%wanted, found%request%depth - 1
                    if (count > found%request%wanted) beyond = min(found%unscreened(member), &
                        at_least(screen%error, square_in(screen, key(member, count + 1)), &
                        found%error(member)))
                    if (beyond <= cutoff) cycle
                    do center = 1, count
                        found%candidates(center) = screen%center_at(place_in(screen, &
                            key(member, center)))
                    end do
                    return
                end do
            end if
            count = 0
            do center = 1, finder%centers
                if (found%request%with_bounds) then
                    if (bound_on(finder%bounds, found%row(member), center) > cutoff) cycle
                end if
                count = count + 1
                found%candidates(count) = center
            end do
        end associate
    end subroutine list_candidates
end module candidates
