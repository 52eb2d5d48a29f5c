!> Each row's cost, and each cluster's. Labels count from 0 here.
module costs
    use datasets, only: dataset
    use distances, only: quick_square
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk
    implicit none (type, external)
    private
    public :: tally_clusters

    !> Squared distance from each row to its own centre or, without labels, to the first.
    type, extends(loop), public :: row_costs
        type(dataset) :: data
        real(dp), pointer, contiguous :: centers(:, :) => null(), squares(:) => null()
        integer, pointer, contiguous :: labels(:) => null()
    contains
        procedure :: body => cost_chunk
    end type row_costs

contains

    subroutine cost_chunk(self, chunk)
        class(row_costs), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        call cost_rows(self%data, self%centers, self%labels, self%squares)
    contains
        subroutine cost_rows(data, centers, labels, squares)
            type(dataset), intent(in) :: data
            real(dp), intent(in), contiguous :: centers(:, :)
            integer, intent(in), contiguous :: labels(:)
            real(dp), intent(inout) :: squares(data%rows)

            integer(int64) :: row
            integer :: own

            own = 1
            do row = chunk%first, chunk%last
                if (size(labels, kind=int64) > 0) own = labels(row) + 1
                squares(row) = quick_square(data, row, centers(:, own))
            end do
        end subroutine cost_rows
    end subroutine cost_chunk

    !> Adds each row, in order, to its cluster's size, weight and weighted cost.
    subroutine tally_clusters(labels, squares, row_weights, sizes, weights, inertia)
        integer, intent(in), contiguous :: labels(:)
        real(dp), intent(in), contiguous :: squares(:), row_weights(:)  !< No weights mean ones
        integer(int64), intent(inout) :: sizes(0:)
        real(dp), intent(inout) :: weights(0:), inertia(0:)

        integer(int64) :: row
        real(dp) :: weight

        weight = 1
        do row = 1, size(labels, kind=int64)
            if (size(row_weights, kind=int64) > 0) weight = row_weights(row)
            associate (cluster => labels(row))
                sizes(cluster) = sizes(cluster) + 1
                weights(cluster) = weights(cluster) + weight
                inertia(cluster) = inertia(cluster) + weight * squares(row)
            end associate
        end do
    end subroutine tally_clusters
end module costs
