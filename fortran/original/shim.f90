!> Lets f2py call the original AS 136, whose assumed-shape results it cannot pass.
!> Only the labels and the status come back: the original's centres and sums of squares are wrong.
module shim
    implicit none (type, external)
    private
    public :: run

contains

    !> Cluster the rows of `points`, starting from `start`. Labels count from 0.
    subroutine run(points, n, d, start, k, max_iter, labels, ifault)
        use, intrinsic :: iso_c_binding, only: c_double, c_int
        use kmeans, only: kmns
        integer(c_int), intent(in) :: n, d, k, max_iter
        real(c_double), intent(in) :: points(n, d), start(k, d)
        integer(c_int), intent(out) :: labels(n), ifault

        real(c_double), allocatable :: centers(:, :), leaving(:), joining(:), costs(:), inertia(:)
        integer(c_int), allocatable :: second(:), sizes(:), updated(:), transferred(:), live(:)

        labels = 0
        ifault = 3
        if (k <= 1 .or. k >= n) return

        allocate (centers, source=start)
        allocate (leaving(k), joining(k), costs(n), inertia(k), source=0.0_c_double)
        allocate (second(n), updated(k), transferred(k), live(k), source=0_c_int)
        ! The original's last stage reads one size past the end.
        allocate (sizes(k + 1), source=1_c_int)

        call kmns(points, n, d, centers, k, labels, second, sizes, leaving, joining, updated, &
                  costs, transferred, live, max_iter, inertia, ifault)

        labels = labels - 1
        ! The original leaves 3 in place on success; a real 3 has returned above.
        if (ifault == 3) ifault = 0
    end subroutine run

end module shim
