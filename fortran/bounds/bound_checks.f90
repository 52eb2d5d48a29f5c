!> Holds searches, stored bounds and candidate lists to the true distances, in the checked build.
module bound_checks
    use batches, only: batch
    use datasets, only: dataset
    use distances, only: exact_squares
    use error_bounds, only: far_away, trusted_radius
    use finders, only: center_finder, no_screen
    use kinds, only: dp, int64
    use lower_bounds, only: bound_on
    implicit none (type, external)
    private
    public :: forbid, is_sampled, true_squares, check_stored, check_search, check_candidates

contains

    pure subroutine forbid(condition, fault)
        logical, intent(in) :: condition
        character(len=*), intent(in) :: fault

        if (condition) error stop fault
    end subroutine forbid

    !> Picks every row of a small problem, and of a large one as many as make a short pass.
    pure logical function is_sampled(data, row, centers)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: centers

        is_sampled = mod(row, 1 + data%rows * data%columns * centers / 2**18) == 0
    end function is_sampled

    pure function true_squares(data, row, centers) result(squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp) :: squares(size(centers, 2))

        integer :: center

        call exact_squares(data, row, centers, [(center, center=1, size(squares))], squares)
    end function true_squares

    subroutine check_stored(finder, data, row, centers, excluded)
        type(center_finder), intent(in) :: finder
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in) :: excluded(:)

        integer :: center

        call forbid(any([(all(excluded /= center), center=1, finder%centers)] &
            .and. [(bound_on(finder%bounds, row, center), center=1, finder%centers)] &
            > sqrt(true_squares(data, row, centers)) * finder%screen%scale + finder%drift%recent), &
            "a stored lower bound is too high")
    end subroutine check_stored

    subroutine check_search(finder, found, data, centers)
        type(center_finder), intent(in) :: finder
        type(batch), intent(in) :: found
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)

        real(dp) :: left(finder%centers), roots(finder%centers)  ! The centres not yet ranked
        integer :: member, rank

        roots = 1
        do member = 1, merge(found%count, 0, finder%method /= no_screen)
            if (.not. is_sampled(data, found%row(member), finder%centers)) cycle
            if (found%request%by_joining) roots = sqrt(1 + real(found%weight(member), dp) &
                * found%request%joining%shares(finder%screen%place_of))
            left = sqrt(true_squares(data, found%row(member), centers)) / roots &
                * finder%screen%scale
            do rank = 1, 3
                call forbid(count(left < found%lower(member, rank)) > merge(0, max(0, &
                    found%request%wanted - 2), rank == 1), "a lower bound is too high")
                if (rank > min(found%request%wanted, 2)) exit
                associate (center => found%center(member, rank), upper => found%upper(member, rank))
                    call forbid(upper < min(left(center), merge(trusted_radius, far_away, &
                        found%request%by_joining) / roots(center)), "an upper bound is too low")
                    left(center) = huge(left)
                end associate
            end do
        end do
    end subroutine check_search

    subroutine check_candidates(found, member, listed, data, centers)
        type(batch), intent(in) :: found
        integer, intent(in) :: member, listed
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)

        real(dp) :: squares(size(centers, 2)), kept(listed)

        if (listed == size(squares)) return
        if (.not. is_sampled(data, found%row(member), size(squares))) return
        squares = true_squares(data, found%row(member), centers)
        kept = squares(found%candidates(:listed))
        squares(found%candidates(:listed)) = huge(squares)
        call forbid(count(kept < minval(squares)) < found%request%wanted, &
            "a list of candidates lacks a nearest centre")
    end subroutine check_candidates
end module bound_checks
