!> Holds Lloyd's labels, margins and bounds to the true distances, in the checked build.
module lloyd_checks
    use bound_checks, only: check_stored, forbid, is_sampled, true_squares
    use datasets, only: dataset
    use error_bounds, only: trusted_radius
    use finders, only: center_finder
    use kinds, only: dp, int64
    use lloyd_states, only: lloyd_state
    use partitions, only: partition
    implicit none (type, external)
    private
    public :: check_assigned

contains

    !> For rows that have had their turn, whether or not they were skipped.
    subroutine check_assigned(state, clusters, finder, data, first, last)
        type(lloyd_state), intent(in) :: state
        type(partition), intent(in) :: clusters
        type(center_finder), intent(in) :: finder
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: first, last

        real(dp) :: squares(clusters%count), near
        integer(int64) :: row
        integer :: own

        do row = first, last
            if (.not. is_sampled(data, row, clusters%count)) cycle
            own = clusters%labels(row)
            squares = true_squares(data, row, clusters%centers)
            if (state%schedule%strength > 0 .and. state%margins(row) <= state%losses(own)) then
                if (minloc(squares, dim=1) /= own) cycle  ! A transfer has passed over the nearest
            end if
            call forbid(minloc(squares, dim=1) /= own, "Lloyd left a row a nearer centre")
            near = sqrt(squares(own)) * finder%screen%scale
            squares(own) = huge(near)
            call forbid(state%margins(row) - state%losses(own) > sqrt(minval(squares)) &
                * finder%screen%scale - near, "Lloyd's margin is too wide")
            if (finder%bounds%slots == 1) cycle
            call forbid(state%to_own(row) + finder%drift%total(own) &
                < min(near, real(trusted_radius, dp)), "Lloyd's stored upper bound is too low")
            call check_stored(finder, data, row, clusters%centers, [own])
        end do
    end subroutine check_assigned
end module lloyd_checks
