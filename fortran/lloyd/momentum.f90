!> Shortens Lloyd's slow tail: rows are assigned to centres that have gone on beyond their means, as
!> in Nesterov's method. A centre that overshoots starts again from rest (O'Donoghue and Candès 2015).
module momentum
    use arenas, only: arena, take
    use drifts, only: center_drift
    use kinds, only: dp, int64
    use partitions, only: move_center, partition
    use tuning, only: knob
    implicit none (type, external)
    private
    public :: lay_out_momentum, carry_on

    type, public :: center_momentum
        logical :: in_use = .false.
        logical :: is_ahead = .false.  !< Whether the centres are beyond their means
        integer :: steps = 0
        real(dp), pointer, contiguous :: means(:, :) => null(), ahead(:, :) => null()
        real(dp), pointer, contiguous :: ages(:) => null()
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
    subroutine carry_on(self, clusters, drift, moved)
        type(center_momentum), intent(inout) :: self
        type(partition), intent(inout) :: clusters
        type(center_drift), intent(inout) :: drift
        integer(int64), intent(in) :: moved

        integer :: cluster
        real(dp) :: agreement, share

        self%steps = self%steps + 1
        if (self%steps == 1) then
            self%means = clusters%centers
            self%ahead = clusters%centers
            self%ages = 0
            return
        end if
        self%is_ahead = moved > knob(16) * clusters%count
        agreement = 0
        do cluster = 1, clusters%count
            agreement = agreement + clusters%weights(cluster) * sum((clusters%centers(:, cluster) &
                - self%ahead(:, cluster)) * (clusters%centers(:, cluster) - self%means(:, cluster)))
        end do
        do cluster = 1, clusters%count
            associate (mean => clusters%centers(:, cluster), last => self%means(:, cluster), &
                    ahead => self%ahead(:, cluster))
                self%ages(cluster) = self%ages(cluster) + 1
                if (knob(17) == 1 .and. agreement < 0) self%ages(cluster) = 0
                if (knob(17) == 2) then
                    if (sum((mean - ahead) * (mean - last)) < 0) self%ages(cluster) = 0
                end if
                share = min(knob(15), self%ages(cluster) / (self%ages(cluster) + knob(18)))
                if (.not. self%is_ahead) share = 0
                ahead = mean + share * (mean - last) + merge(knob(19), 0.0_dp, self%is_ahead) &
                    * (mean - ahead)
                last = mean
                call move_center(clusters, drift, cluster, ahead)
            end associate
        end do
    end subroutine carry_on
end module momentum
