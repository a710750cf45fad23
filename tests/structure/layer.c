/* Only the link matters. */
int main(void)
{
    return 0;
}
