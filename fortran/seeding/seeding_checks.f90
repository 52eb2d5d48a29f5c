!> Holds a screened sample's safe costs, limits and gains to the true costs, in the checked build.
module seeding_checks
    use bound_checks, only: forbid, is_sampled
    use distances, only: quick_square
    use error_bounds, only: largest_square
    use kinds, only: dp, int64
    use seed_samples, only: block_rows, seed_sample, trials
    implicit none (type, external)
    private
    public :: check_screened

contains

    subroutine check_screened(sample)
        type(seed_sample), intent(in) :: sample

        real(dp) :: gains(trials), gain
        integer(int64) :: block, row
        integer :: within, entry, trial

        do block = 1, size(sample%contests)
            if (.not. is_sampled(sample%data, block + sample%seeds, sample%screen%centers)) cycle
            gains = 0
            do within = 1, block_rows
                row = (block - 1) * block_rows + within
                if (row > size(sample%rows)) exit
                entry = findloc(sample%contested(:sample%contests(block), block), within, dim=1)
                do trial = 1, trials
                    gain = sample%costs(row) - quick_square(sample%data, sample%rows(row) + 1, &
                        sample%positions(:, trial))
                    if (gain <= 0) cycle
                    call forbid(entry == 0, "a safe cost is too high")
                    call forbid(min(sample%squares(trials * (entry - 1) + trial, block), &
                        largest_square) > sample%limits(row), "a seeding limit is too low")
                    if (sample%seeds > 0) gains(trial) = gains(trial) + sample%weights(row) * gain
                end do
            end do
            call forbid(any(abs(gains - sample%gains(:, block)) > sample%gain_errors(block)), &
                "a gain's error is too small")
        end do
    end subroutine check_screened
end module seeding_checks
