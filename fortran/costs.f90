!> Exact costs of rows, for results and for metrics that have no screen. Labels count from 0 here.
module costs
    use datasets, only: dataset
    use distances, only: exact_costs, exact_lanes, exact_rows, exact_tiles
    use kinds, only: dp, int64
    use pacing, only: chunk_size, claim_chunk, largest_chunk
    implicit none (type, external)
    private
    public :: cost_each_row, tally_clusters, tabulate_costs

    !> What a table holds.
    integer, parameter, public :: euclidean_distance = 0, manhattan_distance = 1, half_square = 2
    !> Rows that stay in cache while every panel passes.
    integer, parameter :: cached_rows = 8 * exact_rows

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

        integer(int64) :: first, last
        integer :: own(largest_chunk), chunk

        chunk = chunk_size(data%rows, data%columns, 16, threads)
        !$omp parallel num_threads(threads) private(first, last, own)
        do while (claim_chunk(cursor, data%rows, chunk, deadline, first, last))
            if (size(labels, kind=int64) > 0) then
                own(:last - first + 1) = labels(first:last) + 1
            else
                own(:last - first + 1) = 1
            end if
            call exact_costs(data, first, last, centers, own, squares(first:last))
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

    !> One of the measures above, from every row to every centre.
    subroutine tabulate_costs(data, panels, measure, table, cursor, threads, deadline)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: panels(:, :, :)  !< The centres, exact_lanes to a panel
        integer, intent(in) :: measure, threads
        real(dp), intent(inout), contiguous :: table(:, :)
        integer(int64), intent(inout) :: cursor
        real(dp), intent(in) :: deadline

        integer(int64) :: first, last, start
        integer :: chunk

        chunk = chunk_size(data%rows, data%columns, 4 * size(table, 1), threads)
        !$omp parallel num_threads(threads) private(first, last, start)
        do while (claim_chunk(cursor, data%rows, chunk, deadline, first, last))
            do start = first, last, cached_rows
                call fill_rows(data, panels, measure, start, &
                    table(:, start:min(start + cached_rows - 1, last)))
            end do
        end do
        !$omp end parallel
    end subroutine tabulate_costs

    subroutine fill_rows(data, panels, measure, first, table)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: panels(:, :, :)
        integer, intent(in) :: measure
        integer(int64), intent(in) :: first
        real(dp), intent(out), contiguous :: table(:, :)

        real(dp) :: costs(exact_lanes, cached_rows)
        integer(int64) :: rows(cached_rows)
        integer :: panel, skipped, row, lane

        do row = 1, cached_rows
            rows(row) = first + min(row, size(table, 2)) - 1
        end do
        do panel = 1, size(panels, 3)
            call exact_tiles(data, size(table, 2), rows, panels(:, :, panel), &
                measure == manhattan_distance, costs)
            skipped = (panel - 1) * exact_lanes
            do row = 1, size(table, 2)
                !$omp simd
                do lane = 1, min(exact_lanes, size(table, 1) - skipped)
                    table(skipped + lane, row) = finished(costs(lane, row))
                end do
            end do
        end do
    contains
        pure real(dp) function finished(cost)
            real(dp), intent(in) :: cost

            finished = cost
            if (measure == euclidean_distance) finished = sqrt(cost)
            if (measure == half_square) finished = cost / 2
        end function finished
    end subroutine fill_rows
end module costs
