!> Distances from every row to every centre, in float64 or float32.
module tables
    use arenas, only: arena, take
    use datasets, only: dataset
    use direct_distances, only: measure_directly, panel_rows, wide_lanes
    use expansions, only: expand_narrow, expand_wide, expansion, lay_out_expansion, start_expansion
    use kinds, only: dp, int64, sp, tile_points
    use loops, only: chunk_size, loop, loop_chunk, resume_loop
    use pacing, only: next_pause
    use products, only: product_rows
    use tuning, only: chosen, expanded_centers, expanded_columns, float64_cost, path_expand
    implicit none (type, external)
    private
    public :: lay_out_table, start_table, fill_table

    !> What a table holds.
    integer, parameter, public :: euclidean_distance = 0, manhattan_distance = 1, half_square = 2

    !> What depends on the centres alone, and so serves any number of calls.
    type, public :: table_plan
        integer :: measure, threads
        logical :: expands  !< Or else squares are exact, with the same bits on every CPU
        type(expansion) :: expanded
        !> Scratch for exact costs, by thread
        real(dp), pointer, contiguous :: points(:, :) => null(), costs(:, :) => null()
    end type table_plan

    !> Fills whichever of the two tables is not empty.
    type, extends(loop), public :: tabulation
        type(table_plan), pointer :: plan => null()
        type(dataset) :: data
        real(dp), pointer, contiguous :: centers(:, :) => null(), wide(:, :) => null()
        real(sp), pointer, contiguous :: narrow(:, :) => null()
    contains
        procedure :: body => fill_chunk
    end type tabulation

contains

    subroutine lay_out_table(self, memory, columns, centers, measure, exact, narrow, threads)
        type(table_plan), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers, measure, threads
        logical, intent(in) :: exact, narrow

        self%measure = measure
        self%threads = threads
        self%expands = .not. exact .and. measure /= manhattan_distance &
            .and. chosen(path_expand, columns >= expanded_columns .and. centers >= expanded_centers)
        if (self%expands) then
            call lay_out_expansion(self%expanded, memory, columns, centers, narrow, threads)
            return
        end if
        ! The extra keeps threads off each other's cache lines.
        call take(memory, self%points, [wide_lanes * (columns + 4_int64), int(threads, int64)])
        call take(memory, self%costs, &
            [wide_lanes * (centers + tile_points + 4_int64), int(threads, int64)])
    end subroutine lay_out_table

    subroutine start_table(self, centers)
        type(table_plan), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        if (self%expands) call start_expansion(self%expanded, centers)
    end subroutine start_table

    !> Goes on after the cursor until a pause is due.
    subroutine fill_table(self, cursor)
        type(tabulation), intent(inout) :: self
        integer(int64), intent(inout) :: cursor

        integer :: chunk

        associate (rows => self%data%rows, threads => self%plan%threads)
            chunk = chunk_size(rows, self%data%columns, &
                merge(1, float64_cost, self%plan%expands) * size(self%centers, 2), threads)
            if (self%plan%expands) chunk = chunk + modulo(-chunk, product_rows)
            if (resume_loop(self, cursor, rows, chunk, threads, next_pause())) cursor = rows
        end associate
    end subroutine fill_table

    subroutine fill_chunk(self, chunk)
        class(tabulation), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        associate (plan => self%plan, rooted => self%plan%measure == euclidean_distance)
            if (.not. plan%expands) then
                call fill_directly(self%data, self%centers, plan%measure, chunk%first, chunk%last, &
                    plan%points(:, chunk%thread), plan%costs(:, chunk%thread), self%wide, &
                    self%narrow)
            else if (plan%expanded%narrow) then
                call expand_narrow(plan%expanded, self%data, self%centers, chunk%first, &
                    chunk%last, chunk%thread, rooted, self%narrow)
            else
                call expand_wide(plan%expanded, self%data, self%centers, chunk%first, chunk%last, &
                    chunk%thread, rooted, self%wide)
            end if
        end associate
    end subroutine fill_chunk

    pure subroutine fill_directly(data, centers, measure, first, last, panel, costs, wide, narrow)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in) :: measure
        integer(int64), intent(in) :: first, last
        real(dp), intent(out) :: panel(wide_lanes, data%columns)
        real(dp), intent(out) :: costs(wide_lanes, size(centers, 2) + tile_points)
        real(dp), intent(inout), contiguous :: wide(:, :)
        real(sp), intent(inout), contiguous :: narrow(:, :)

        integer(int64) :: start, rows(wide_lanes)
        real(dp) :: values(wide_lanes)
        integer :: center, lane

        do start = first, last, wide_lanes
            rows = panel_rows(start, last)
            call measure_directly(data, rows, size(centers, 2), centers, &
                measure == manhattan_distance, panel, costs)
            do center = 1, size(centers, 2)
                !$omp simd
                do lane = 1, wide_lanes
                    values(lane) = reported(costs(lane, center), measure)
                end do
                if (size(wide, 2, int64) > 0) then
                    wide(center, rows) = values
                else
                    narrow(center, rows) = real(values, sp)
                end if
            end do
        end do
    end subroutine fill_directly

    elemental real(dp) function reported(cost, measure)
        real(dp), intent(in) :: cost
        integer, intent(in) :: measure

        reported = cost
        if (measure == euclidean_distance) reported = sqrt(cost)
        if (measure == half_square) reported = cost / 2
    end function reported
end module tables
