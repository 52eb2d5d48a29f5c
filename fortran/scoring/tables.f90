!> Distances in float64 from every row to every centre.
module tables
    use arenas, only: arena, take
    use datasets, only: dataset
    use direct_distances, only: measure_directly, panel_rows, wide_lanes
    use expansions, only: expand, expansion, lay_out_expansion, shift_row, start_expansion, strands
    use kinds, only: dp, int64, sp, tile_points
    use loops, only: loop, loop_chunk
    use tiles, only: whole_tiles
    use tuning, only: cached_rows
    implicit none (type, external)
    private
    public :: lay_out_table, convert_centers

    !> What a table holds.
    integer, parameter, public :: euclidean_distance = 0, manhattan_distance = 1, half_square = 2

    !> Fills whichever of the two tables is not empty.
    type, extends(loop), public :: table_plan
        type(dataset) :: data
        real(dp), pointer, contiguous :: centers(:, :) => null(), wide(:, :) => null()
        real(sp), pointer, contiguous :: narrow(:, :) => null()
        integer :: measure
        type(expansion) :: expanded
        real(dp), pointer, contiguous :: panels(:, :, :) => null()  !< Centres less the origin
        integer, pointer, contiguous :: every_center(:) => null()
        !> By thread: rows less the origin, the same by strand, and their sums with every centre
        real(dp), pointer, contiguous :: points(:, :, :) => null(), sums(:, :, :) => null()
    contains
        procedure :: body => fill_chunk
    end type table_plan

contains

    subroutine lay_out_table(self, memory, columns, centers, measure, threads)
        type(table_plan), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers, measure, threads

        integer(int64) :: places, width

        self%measure = measure
        call lay_out_expansion(self%expanded, memory, columns, centers, &
            euclidean=measure /= manhattan_distance)
        places = centers + modulo(-centers, wide_lanes)
        width = self%expanded%columns
        call take(memory, self%points, [integer(int64) :: width, 2 * cached_rows, threads])
        call take(memory, self%sums, [integer(int64) :: places, cached_rows, threads])
        if (.not. self%expanded%in_use) return
        call take(memory, self%panels, [integer(int64) :: wide_lanes, width, places / wide_lanes])
        call take(memory, self%every_center, [integer(int64) :: centers])
    end subroutine lay_out_table

    subroutine fill_chunk(self, chunk)
        class(table_plan), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: start

        if (.not. self%expanded%in_use) then
            call fill_directly(self%data, self%centers, self%measure, chunk%first, chunk%last, &
                self%points(:, :, chunk%thread), self%sums(:, :, chunk%thread), self%wide, &
                self%narrow)
            return
        end if
        do start = chunk%first, chunk%last, cached_rows
            call fill_expanded(self, self%data, self%centers, start, min(start + cached_rows - 1, &
                chunk%last), self%points(:, :, chunk%thread), self%sums(:, :, chunk%thread), &
                self%wide, self%narrow)
        end do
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

    subroutine convert_centers(self, centers)
        type(table_plan), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        integer :: center

        if (.not. self%expanded%in_use) return
        call start_expansion(self%expanded, centers)
        self%panels = 0
        do center = 1, size(centers, 2)
            self%every_center(center) = center
            call place(self%expanded%origin, self%panels(:, :, (center - 1) / wide_lanes + 1))
        end do
    contains
        subroutine place(origin, panel)
            real(dp), intent(in) :: origin(size(centers, 1))
            real(dp), intent(inout) :: panel(wide_lanes, self%expanded%columns / strands, strands)

            integer :: strand

            do strand = 1, strands
                panel(mod(center - 1, wide_lanes) + 1, :(size(origin) - strand) / strands + 1, &
                    strand) = centers(strand::strands, center) - origin(strand::strands)
            end do
        end subroutine place
    end subroutine convert_centers

    subroutine fill_expanded(self, data, centers, first, last, points, sums, wide, narrow)
        type(table_plan), intent(in) :: self
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer(int64), intent(in) :: first, last
        real(dp), intent(out) :: points(self%expanded%columns, cached_rows, 2)
        real(dp), intent(out) :: sums(size(self%sums, 1), cached_rows)
        real(dp), intent(inout), contiguous :: wide(:, :)
        real(sp), intent(inout), contiguous :: narrow(:, :)

        integer :: entry, count

        count = whole_tiles(int(last - first + 1))
        do entry = 1, count
            call shift_row(self%expanded, data, min(first + entry - 1, last), points(:, entry, 1))
        end do
        call unravel(size(points, 1) / strands, count, points(:, :, 1), points(:, :, 2))
        call sum_products(size(points, 1) / strands, size(sums, 1), self%panels, count, &
            points(:, :, 2), sums)
        do entry = 1, int(last - first + 1)
            call finish(size(centers, 2), first + entry - 1, self%expanded%lengths, sums(:, entry))
        end do
    contains
        subroutine finish(length, row, lengths, costs)
            integer, intent(in) :: length
            integer(int64), intent(in) :: row
            real(dp), intent(in) :: lengths(length)
            real(dp), intent(inout) :: costs(length)

            costs = lengths - 2 * costs
            call expand(data, row, centers, self%every_center, points(:, entry, 1), costs)
            if (size(wide, 2, int64) > 0) then
                wide(:, row) = reported(costs, self%measure)
            else
                narrow(:, row) = real(reported(costs, self%measure), sp)
            end if
        end subroutine finish
    end subroutine fill_expanded

    elemental real(dp) function reported(cost, measure)
        real(dp), intent(in) :: cost
        integer, intent(in) :: measure

        reported = cost
        if (measure == euclidean_distance) reported = sqrt(cost)
        if (measure == half_square) reported = cost / 2
    end function reported

    !> Makes each strand contiguous, which the cache needs for long rows.
    pure subroutine unravel(columns, count, points, by_strand)
        integer, intent(in) :: columns, count
        real(dp), intent(in) :: points(strands, columns, count)
        real(dp), intent(out) :: by_strand(columns, strands, count)

        integer :: point, column

        do point = 1, count
            !$omp simd
            do column = 1, columns
                by_strand(column, :, point) = points(:, column, point)
            end do
        end do
    end subroutine unravel

    pure subroutine sum_products(columns, places, panels, count, points, sums)
        integer, intent(in) :: columns  !< In a strand
        integer, intent(in) :: places, count
        real(dp), intent(in) :: panels(wide_lanes, columns, strands, places / wide_lanes)
        real(dp), intent(in) :: points(columns, strands, count)
        real(dp), intent(out) :: sums(wide_lanes, places / wide_lanes, count)

        real(dp) :: total(wide_lanes, tile_points)
        integer :: panel, done, strand, column, point, lane

        sums = 0
        do panel = 1, size(panels, 4)
            do strand = 1, strands
                do done = 0, count - 1, tile_points
                    include "tile.inc"
                    !GCC$ unroll 8
                    do point = 1, tile_points
                        !$omp simd
                        do lane = 1, wide_lanes
                            sums(lane, panel, done + point) = sums(lane, panel, done + point) &
                                + total(lane, point)
                        end do
                    end do
                end do
            end do
        end do
    contains
        pure real(dp) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            term = points(column, strand, done + point) * panels(lane, column, strand, panel)
        end function term
    end subroutine sum_products
end module tables
