!> Shortens Lloyd's slow tail: rows are assigned to centres that have gone on beyond their means, as
!> in Nesterov's method. One that overshoots starts again from rest (O'Donoghue and Candes 2015).
!> The last steps are plain ones, so a run ends where Lloyd's algorithm could.
module momentum
    use arenas, only: arena, take
    use drifts, only: center_drift
    use kinds, only: dp, int64
    use partitions, only: move_center, partition
    use sums, only: normalize
    use tuning, only: greatest_momentum, most_momentum_steps, movers_for_momentum
    implicit none (type, external)
    private
    public :: lay_out_momentum, go_beyond_means

    type, public :: center_momentum
        logical :: in_use = .false.
        logical :: is_ahead = .false.  !< Whether the centres are beyond their means
        integer :: steps = 0
        real(dp), pointer, contiguous :: means(:, :) => null(), ahead(:, :) => null()
        integer, pointer, contiguous :: ages(:) => null()  !< By centre: steps since it was at rest
    end type center_momentum

contains

    subroutine lay_out_momentum(self, memory, columns, centers)
        type(center_momentum), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers  !< No centres, for plain Lloyd

        self%in_use = centers > 0
        call take(memory, self%means, [integer(int64) :: columns, centers])
        call take(memory, self%ahead, [integer(int64) :: columns, centers])
        call take(memory, self%ages, [integer(int64) :: centers])
    end subroutine lay_out_momentum

    !> Moves the centres, which are on their new means, on by a share of their last steps.
    subroutine go_beyond_means(self, clusters, drift, moved, spherical)
        type(center_momentum), intent(inout) :: self
        type(partition), intent(inout) :: clusters
        type(center_drift), intent(inout) :: drift
        integer(int64), intent(in) :: moved  !< Rows, in this step
        logical, intent(in) :: spherical

        integer :: cluster

        if (.not. self%in_use) return
        self%steps = self%steps + 1
        self%in_use = self%steps < most_momentum_steps
        self%is_ahead = self%in_use .and. self%steps > 1 &
            .and. moved > movers_for_momentum * clusters%count
        if (.not. self%is_ahead) then
            self%means = clusters%centers
            self%ahead = clusters%centers
            self%ages = 0
            return
        end if
        do cluster = 1, clusters%count
            call extrapolate(size(self%means, 1), clusters%centers(:, cluster), &
                self%means(:, cluster), self%ahead(:, cluster), self%ages(cluster))
            if (spherical) call normalize(self%ahead(:, cluster))
            call move_center(clusters, drift, cluster, self%ahead(:, cluster))
        end do
    end subroutine go_beyond_means

    pure subroutine extrapolate(columns, mean, last_mean, ahead, age)
        integer, intent(in) :: columns
        real(dp), intent(in) :: mean(columns)
        real(dp), intent(inout) :: last_mean(columns), ahead(columns)
        integer, intent(inout) :: age

        age = merge(0, age + 1, sum((mean - ahead) * (mean - last_mean)) < 0)
        ahead = mean + min(greatest_momentum, age / (age + 1.0_dp)) * (mean - last_mean)
        last_mean = mean
    end subroutine extrapolate
end module momentum
