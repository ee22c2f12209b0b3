C     Old habits: implicit types, shared ends, blanks within words.
      DOUBLE PRECISION FUNCTION KERNEL(TRANS, N, A, LDA, X, INC)        00000010
      IMPLICIT REAL*8 (A-H, O-Z)                                        00000020
      CHARACTER*1 TRANS
      PARAMETER (MAXN = 12, HALF = 0.5D0)
      DIMENSION A(LDA, 1), X(*), E(MAXN), F(MAXN)
      COMMON /SHARED/ SCALE, B(MAXN, 0:MAXN) // COUNT
      EQUIVALENCE (E(2), F(1))
      DATA ONE /1.0D0/
      SQ(U) = U * U + HALF
      DO 7 K = 1, MAXN
    7 E(K) = K
      DO 7 K = 1.5
      KERNEL = 0
      DO 10 J = 1, MIN0(N, MAXN)
         DO10I=1,MIN0(N,MAXN)
*           Its terms are apart.
            IF (TRANS.EQ.'T' .OR. 1.EQ.I) GO TO 10
            A(I, J) = SQ(A(I, J)) * SCA LE
     1              + DABS(B(I, J - 1)) / FLOAT(I) + F(1)
   10 CONTINUE
	DO 20, K = 1, N, INC
	   KERNEL = KERNEL +
	1     X(K) * ONE
   20 END DO
      M = N
      DO 30 K = 1, M
         M = M - 1
         COUNT = COUNT + M
   30 CONTINUE
      KERNEL = KERNEL + K
      RETURN
      END
