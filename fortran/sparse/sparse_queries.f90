!> Costs, nearest centres and tables of distances for sparse rows.
module sparse_queries
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk
    use sparse_datasets, only: row_square, sparse_dataset
    use sparse_distances, only: direct_square, expand_squares, is_cancelled
    use sparse_partitions, only: sparse_partition, unassigned
    implicit none (type, external)
    private

    !> Each row's squared distance to its own centre, or 0 if it has none.
    type, extends(loop), public :: sparse_costs
        type(sparse_partition) :: clusters
        type(sparse_dataset) :: data
        integer, pointer, contiguous :: labels(:) => null()
        real(dp), pointer, contiguous :: squares(:) => null()
    contains
        procedure :: body => cost_chunk
    end type sparse_costs

    !> Each row's least squared distances in order, or if `nearest` is empty all of them.
    type, extends(loop), public :: sparse_query
        type(sparse_partition) :: clusters
        type(sparse_dataset) :: data
        integer, pointer, contiguous :: nearest(:, :) => null()
        real(dp), pointer, contiguous :: squares(:, :) => null(), scratch(:, :) => null()
    contains
        procedure :: body => query_chunk
    end type sparse_query

contains

    subroutine cost_chunk(self, chunk)
        class(sparse_costs), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: row

        do row = chunk%first, chunk%last
            self%squares(row) = 0
            if (self%labels(row) == unassigned) cycle
            self%squares(row) = direct_square(self%clusters, self%data, row - 1, self%labels(row))
        end do
    end subroutine cost_chunk

    subroutine query_chunk(self, chunk)
        class(sparse_query), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: row

        associate (k => self%clusters%sums%clusters)
            do row = chunk%first, chunk%last
                call measure_row(self%clusters, self%data, row - 1, self%scratch(:, chunk%thread))
                if (size(self%nearest, kind=int64) == 0) then
                    self%squares(:, row) = self%scratch(:k, chunk%thread)
                else
                    call rank_least(self%scratch(:k, chunk%thread), self%nearest(:, row), &
                        self%squares(:, row))
                end if
            end do
        end associate
    end subroutine query_chunk

    pure subroutine measure_row(clusters, data, row, squares)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(out) :: squares(0:clusters%sums%width - 1)

        real(dp) :: own
        integer :: cluster

        call expand_squares(clusters, data, row, 0.0_dp, squares)
        own = row_square(data, row)
        do cluster = 0, clusters%sums%clusters - 1
            if (is_cancelled(squares(cluster), own)) then
                squares(cluster) = direct_square(clusters, data, row, cluster)
            end if
        end do
    end subroutine measure_row

    !> By insertion, which keeps the lowest-numbered first on a tie.
    pure subroutine rank_least(squares, nearest, least)
        real(dp), intent(in), contiguous :: squares(0:)
        integer, intent(out), contiguous :: nearest(:)
        real(dp), intent(out), contiguous :: least(:)

        integer :: cluster, rank

        least = huge(least)
        nearest = unassigned
        do cluster = 0, size(squares) - 1
            if (squares(cluster) >= least(size(least))) cycle
            do rank = size(least), 2, -1
                if (least(rank - 1) <= squares(cluster)) exit
                least(rank) = least(rank - 1)
                nearest(rank) = nearest(rank - 1)
            end do
            least(rank) = squares(cluster)
            nearest(rank) = cluster
        end do
    end subroutine rank_least
end module sparse_queries
