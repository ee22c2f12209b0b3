
/* Usage: kernel DATA [CALLS]. Loads the input and calls the kernel, once unless told otherwise. */
int main(int itercomp_count, char **itercomp_words)
{
    int itercomp_calls = itercomp_count > 2 ? itercomp_words[2][0] - '0' : 1;
    if (itercomp_count < 2)
        return 2;
    itercomp_load(itercomp_words[1]);
    while (itercomp_calls-- > 0)
        itercomp_call();
    return 0;
}
