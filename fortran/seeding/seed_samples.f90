!> Weighted rows that tell how much each of a few candidate seeds would lower the total cost.
!>
!> The float32 screen estimates each gain, with a bound on its error, and lists the rows that a
!> candidate may take. Float64 settles gains that are too close to call, and gives every cost.
module seed_samples
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of
    use distances, only: quick_dot, quick_square
    use error_bounds, only: at_least, at_most, clamped, far_away, largest_square, relative_error_of
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, sp
    use loops, only: loop, loop_chunk, run_loop
    use screened_rows, only: convert_row
    use screens, only: choose_units, float_screen, lay_out_screen
    use tiles, only: narrow_lanes, narrow_points, square_narrow_tiles
    use tuning, only: chunks_per_thread
    implicit none (type, external)
    private
    public :: lay_out_sample, start_sample, screen_candidates, best_candidate, accept_candidates

    integer, parameter, public :: trials = narrow_lanes
    !> Sums are taken by blocks of so many rows, which fixes their order.
    integer, parameter, public :: block_rows = 256
    real(dp), parameter :: underflow_error = 1.0e-300_dp  !< Of a block's weighted gain

    integer, parameter :: converting = 1, spacing = 2, screening = 3, measuring = 4, accepting = 5

    type, public :: seed_sample
        integer(int64), pointer, contiguous :: rows(:) => null()  !< From 0, as are candidates
        real(dp), pointer, contiguous :: weights(:) => null()
        type(dataset) :: data
        integer :: threads
        integer :: seeds = 0         !< That the costs allow for
        type(float_screen) :: screen  !< Its points are those seeds

        ! By row
        real(sp), pointer, contiguous :: points(:, :) => null(), errors(:) => null()
        real(dp), pointer, contiguous :: costs(:) => null()   !< Square to the nearest seed
        integer, pointer, contiguous :: owners(:) => null()   !< That seed
        real(sp), pointer, contiguous :: limits(:) => null()  !< No screened square above this gains
        ! By seed: its rows that cost less than this are nearer to it than to any candidate.
        real(dp), pointer, contiguous :: safe_costs(:) => null()
        ! By candidate
        real(dp), pointer, contiguous :: positions(:, :) => null()
        real(sp), pointer, contiguous :: candidates(:, :) => null(), panel(:, :) => null()
        real(sp) :: candidate_error
        ! By block: the rows that are not safe, their number, screened squares and gains
        integer, pointer, contiguous :: contested(:, :) => null(), contests(:) => null()
        real(sp), pointer, contiguous :: squares(:, :) => null()
        real(dp), pointer, contiguous :: gains(:, :) => null(), gain_errors(:) => null()
        real(dp), pointer, contiguous :: block_costs(:) => null()
    end type seed_sample

    type, extends(loop) :: sample_loop
        type(seed_sample), pointer :: sample => null()
        integer :: task
        logical :: chosen(trials)  !< The candidates to measure or accept
    contains
        procedure :: body => work_on_blocks
    end type sample_loop

contains

    subroutine lay_out_sample(self, memory, rows, columns, seeds)
        type(seed_sample), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, seeds

        integer(int64) :: blocks, longest

        blocks = (rows + block_rows - 1) / block_rows
        longest = min(rows, int(block_rows, int64)) + narrow_points
        call lay_out_screen(self%screen, memory, columns, seeds, most_groups=0, has_panels=.true.)
        self%screen%error = relative_error_of(columns, place_mask=0)
        call take(memory, self%points, [integer(int64) :: columns, rows])
        call take(memory, self%errors, [rows])
        call take(memory, self%costs, [rows])
        call take(memory, self%owners, [rows])
        call take(memory, self%limits, [rows])
        call take(memory, self%safe_costs, [integer(int64) :: seeds + narrow_points])
        call take(memory, self%positions, [integer(int64) :: columns, trials])
        call take(memory, self%candidates, [integer(int64) :: columns, trials])
        call take(memory, self%panel, [integer(int64) :: trials, columns])
        call take(memory, self%contested, [longest, blocks])
        call take(memory, self%contests, [blocks])
        call take(memory, self%squares, [trials * longest, blocks])
        call take(memory, self%gains, [integer(int64) :: trials, blocks])
        call take(memory, self%gain_errors, [blocks])
        call take(memory, self%block_costs, [blocks])
    end subroutine lay_out_sample

    !> Converts the rows, in units that suit a few of them. As yet they have no seed to be near.
    subroutine start_sample(self, value_range)
        type(seed_sample), intent(inout) :: self
        real(dp), intent(in) :: value_range

        integer :: trial

        call locate(self, self%rows([((2 * trial - 1) * size(self%rows, kind=int64) / (2 * trials) &
            + 1, trial=1, trials)]))
        call choose_units(self%screen, self%positions(:, :min(trials, self%screen%centers)), &
            value_range)
        self%safe_costs(1) = 0
        call share(self, converting)
    end subroutine start_sample

    subroutine locate(self, rows)
        type(seed_sample), intent(inout) :: self
        integer(int64), intent(in) :: rows(trials)

        integer :: trial

        do trial = 1, trials
            call scale_row(self%data%x(:, rows(trial) + 1), self%positions(:, trial))
        end do
    contains
        subroutine scale_row(row, position)
            real(kind(self%data%x)), intent(in) :: row(self%data%columns)
            real(dp), intent(out) :: position(self%data%columns)

            position = row * scale_of(self%data, rows(trial) + 1)
        end subroutine scale_row
    end subroutine locate

    subroutine screen_candidates(self, rows)
        type(seed_sample), intent(inout) :: self
        integer(int64), intent(in) :: rows(trials)

        real(sp) :: errors(trials)
        integer :: trial

        call locate(self, rows)
        do trial = 1, trials
            call place(self%candidates(:, trial), self%panel)
        end do
        self%candidate_error = maxval(errors)
        call share(self, spacing)
        call share(self, screening)
    contains
        subroutine place(point, panel)
            real(sp), intent(out) :: point(self%data%columns)
            real(sp), intent(inout) :: panel(trials, self%data%columns)

            call convert_row(self%screen, self%data, rows(trial) + 1, point, errors(trial))
            point = clamped(point)
            panel(trial, :) = point
        end subroutine place
    end subroutine screen_candidates

    !> The screened candidate that gains the most, and the first of them on a tie.
    integer function best_candidate(self) result(best)
        type(seed_sample), intent(inout) :: self

        real(dp) :: gains(trials)
        logical :: may_be_best(trials)

        gains = sum(self%gains, dim=2)
        may_be_best = gains >= maxval(gains) - 2 * sum(self%gain_errors)
        if (count(may_be_best) > 1) then
            call share(self, measuring, may_be_best)
            gains = sum(self%gains, dim=2)
        end if
        best = maxloc(gains, dim=1, mask=may_be_best)
    end function best_candidate

    !> Makes seeds of the screened candidates from `first` to `last`.
    subroutine accept_candidates(self, first, last)
        type(seed_sample), intent(inout) :: self
        integer, intent(in) :: first, last

        integer :: trial

        call share(self, accepting, [(trial >= first .and. trial <= last, trial=1, trials)])
        do trial = first, last
            self%seeds = self%seeds + 1
            self%screen%points(:, self%seeds) = self%candidates(:, trial)
        end do
    end subroutine accept_candidates

    subroutine share(self, task, chosen)
        type(seed_sample), intent(inout), target :: self
        integer, intent(in) :: task
        logical, intent(in), optional :: chosen(trials)

        type(sample_loop) :: work
        integer(int64) :: blocks

        work = sample_loop(sample=self, task=task, chosen=.false.)
        if (present(chosen)) work%chosen = chosen
        blocks = size(self%contests, kind=int64)
        if (task == spacing) blocks = (self%seeds + block_rows - 1) / block_rows
        call run_loop(work, 1_int64, blocks, int(blocks / (chunks_per_thread * self%threads)) + 1, &
            self%threads)
    end subroutine share

    subroutine work_on_blocks(self, chunk)
        class(sample_loop), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: block, start, row
        integer :: length

        do block = chunk%first, chunk%last
            start = (block - 1) * block_rows + 1
            associate (sample => self%sample)
                length = int(min(size(sample%rows, kind=int64) - start + 1, int(block_rows, int64)))
                select case (self%task)
                case (converting)
                    do row = start, start + length - 1
                        call convert_row(sample%screen, sample%data, sample%rows(row) + 1, &
                            sample%points(:, row), sample%errors(row))
                        sample%costs(row) = huge(1.0_dp)
                        sample%owners(row) = 1
                        sample%limits(row) = far_away**2
                    end do
                case (spacing)
                    call find_safe_costs(sample, int(start), &
                        min(int(block) * block_rows, sample%seeds))
                case (screening)
                    call screen_block(sample, block, length, sample%weights(start:), &
                        sample%costs(start:), sample%owners(start:), sample%limits(start:), &
                        sample%safe_costs, sample%contested(:, block), sample%squares(:, block))
                case default
                    call measure_block(sample, block, length, self%chosen, self%task == accepting, &
                        sample%rows(start:), sample%weights(start:), sample%errors(start:), &
                        sample%costs(start:), sample%owners(start:), sample%limits(start:), &
                        sample%contested(:, block), sample%squares(:, block))
                end select
            end associate
        end do
    end subroutine work_on_blocks

    !> By the triangle inequality, a candidate cannot take a row that lies within half the way
    !> from its seed to the candidate.
    subroutine find_safe_costs(self, first, last)
        type(seed_sample), intent(inout) :: self
        integer, intent(in) :: first, last  !< Seeds

        real(dp), parameter :: under_half = 0.499_dp
        real(sp) :: squares(trials, narrow_points)
        integer :: listed(narrow_points), seed, next

        do seed = first, last, narrow_points
            listed = min(seed + [(next, next=0, narrow_points - 1)], last)
            call square_narrow_tiles(self%data%columns, self%panel, self%screen%points, &
                narrow_points, listed, squares)
            self%safe_costs(seed:seed + narrow_points - 1) = (under_half / self%screen%scale &
                * at_least(self%screen%error, minval(squares, dim=1), self%candidate_error))**2
        end do
    end subroutine find_safe_costs

    !> Estimates what a block of rows would gain from each candidate.
    subroutine screen_block(self, block, length, weights, costs, owners, limits, safe_costs, &
            contested, squares)
        type(seed_sample), intent(inout) :: self
        integer(int64), intent(in) :: block
        integer, intent(in) :: length, owners(length)
        real(dp), intent(in) :: weights(length), costs(length), safe_costs(size(self%safe_costs))
        real(sp), intent(in) :: limits(length)
        integer, intent(out) :: contested(length + narrow_points)
        real(sp), intent(out) :: squares(trials, length + narrow_points)

        integer(int32) :: flagged(block_rows)
        real(dp) :: gains(trials), error, unit
        integer :: count, entry, trial

        flagged(:length) = flag(costs > safe_costs(owners))
        call list_flagged(length, flagged, contested, count)
        contested(count + 1:count + narrow_points) = 1
        call square_narrow_tiles(self%data%columns, self%panel, self%points(:, (block - 1) &
            * block_rows + 1:), count + modulo(-count, narrow_points), contested, squares)
        unit = (1 / self%screen%scale)**2
        gains = 0
        error = underflow_error
        do entry = 1, merge(count, 0, self%seeds > 0)
            associate (cost => costs(contested(entry)), weight => weights(contested(entry)), &
                    limit => limits(contested(entry)))
                !$omp simd
                do trial = 1, trials
                    gains(trial) = gains(trial) + weight * max(0.0_dp, cost &
                        - squares(trial, entry) * unit)
                end do
                error = error + weight * merge(min(cost, limit * unit - cost), cost, &
                    limit < largest_square)
            end associate
        end do
        self%contests(block) = count
        self%gains(:, block) = gains
        self%gain_errors(block) = error
    end subroutine screen_block

    !> Takes the chosen candidates' true gains from a block or, to accept them, gives them its rows.
    subroutine measure_block(self, block, length, chosen, accept, rows, weights, errors, costs, &
            owners, limits, contested, squares)
        type(seed_sample), intent(inout) :: self
        integer(int64), intent(in) :: block
        integer, intent(in) :: length, contested(self%contests(block))
        logical, intent(in) :: chosen(trials), accept
        integer(int64), intent(in) :: rows(length)
        real(dp), intent(in) :: weights(length)
        real(sp), intent(in) :: errors(length), squares(trials, size(contested))
        real(dp), intent(inout) :: costs(length)
        integer, intent(inout) :: owners(length)
        real(sp), intent(inout) :: limits(length)

        integer(int32) :: flagged(block_rows)
        real(dp) :: square
        integer :: listed(block_rows), taken, entry, trial

        do trial = 1, trials
            if (.not. chosen(trial)) cycle
            flagged(:size(contested)) = flag(min(squares(trial, :), largest_square) &
                <= limits(contested))
            call list_flagged(size(contested), flagged, listed, taken)
            self%gains(trial, block) = 0
            do entry = 1, taken
                associate (row => contested(listed(entry)), screen => self%screen)
                    square = quick_square(self%data, rows(row) + 1, self%positions(:, trial))
                    if (square >= costs(row)) cycle
                    if (accept) then
                        costs(row) = square
                        owners(row) = self%seeds + count(chosen(:trial))
                        limits(row) = min(far_away, at_most(screen%error, &
                            real(min(square * screen%scale * screen%scale, real(largest_square, &
                            dp)), sp), errors(row)) / screen%error%below)**2
                    else
                        self%gains(trial, block) = self%gains(trial, block) &
                            + weights(row) * (costs(row) - square)
                    end if
                end associate
            end do
        end do
        if (accept) self%block_costs(block) = quick_dot(length, costs, weights)
    end subroutine measure_block
end module seed_samples
