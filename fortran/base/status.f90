!> How a call to a run ends, and how far the run has come.
module status
    use kinds, only: int64
    implicit none (type, external)
    private

    !> IFAULT, as in AS 136, and one more value for a call that should be repeated.
    integer, parameter, public :: paused = -1, converged = 0, empty_cluster = 1, &
        iteration_limit = 2, bad_cluster_count = 3

    type, public :: run_progress
        integer(int64) :: iteration = 0  !< Over Lloyd and Hartigan-Wong together
        integer(int64) :: moved = 0      !< Rows, in that iteration
    end type run_progress
end module status
