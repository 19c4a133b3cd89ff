import Tinypool from 'tinypool';
import work from './work.cjs';

export const { echo, echoLater, fail, countTo, compute } = work;
export const echoMoved = (value) => Tinypool.move(value);
