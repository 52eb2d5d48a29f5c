!> Each row's cost, and each cluster's. Labels count from 0 here.
module costs
    use datasets, only: dataset
    use distances, only: quick_square
    use kinds, only: dp, int64
    use pacing, only: chunk_size, claim_chunk
    implicit none (type, external)
    private
    public :: cost_each_row, tally_clusters

contains

    !> Squared distance from each row to its own centre or, without labels, to the first.
    subroutine cost_each_row(data, centers, labels, squares, cursor, threads, deadline)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: labels(:)
        real(dp), intent(inout) :: squares(data%rows)
        integer(int64), intent(inout) :: cursor
        integer, intent(in) :: threads
        real(dp), intent(in) :: deadline

        integer(int64) :: first, last, row
        integer :: own, chunk

        chunk = chunk_size(data%rows, data%columns, 16, threads)
        !$omp parallel num_threads(threads) private(first, last, row, own)
        own = 1
        do while (claim_chunk(cursor, data%rows, chunk, deadline, first, last))
            do row = first, last
                if (size(labels, kind=int64) > 0) own = labels(row) + 1
                squares(row) = quick_square(data, row, centers(:, own))
            end do
        end do
        !$omp end parallel
    end subroutine cost_each_row

    !> Adds each row, in order, to its cluster's size, weight and weighted cost.
    subroutine tally_clusters(labels, row_costs, row_weights, sizes, weights, inertia)
        integer, intent(in), contiguous :: labels(:)
        real(dp), intent(in), contiguous :: row_costs(:), row_weights(:)  !< No weights mean ones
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
                inertia(cluster) = inertia(cluster) + weight * row_costs(row)
            end associate
        end do
    end subroutine tally_clusters
end module costs
